package dev.bobbin.job.internal.executor;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.settings.Compression;
import dev.bobbin.task.TextInput;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.List;

/**
 * Identifies text input. Its splits travel as the broadcast with the same id, not with every task.
 * They are kept in compressed pages, a few bytes per split, and a task decodes only one page.
 */
public record TextHandle(int id, int partitions) implements TextInput {
  public static final Codec<List<byte[]>> PAGES = Codecs.list(Codecs.BYTES);

  private static final int PAGE_SPLITS = 256;
  private static final BlockFormat<TextSplit> PAGE =
      new BlockFormat.Values<>(TextSplit.CODEC, new Encoding(Compression.LZ4, 1 << 20));

  public static List<byte[]> pages(List<TextSplit> splits) {
    List<byte[]> pages = new ArrayList<>();
    for (int first = 0; first < splits.size(); first += PAGE_SPLITS) {
      List<TextSplit> page = splits.subList(first, Math.min(splits.size(), first + PAGE_SPLITS));
      pages.add(Io.call(PAGE.encode(LazyRecords.from(page.iterator(), () -> {}))::readAllBytes));
    }
    return pages;
  }

  public static TextSplit split(List<byte[]> pages, int partition) {
    return PAGE.read(new ByteArrayInputStream(pages.get(partition / PAGE_SPLITS))).stream()
        .skip(partition % PAGE_SPLITS)
        .findFirst()
        .orElseThrow();
  }
}
