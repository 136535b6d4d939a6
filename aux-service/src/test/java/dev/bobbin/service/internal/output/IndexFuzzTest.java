package dev.bobbin.service.internal.output;

import static dev.bobbin.service.internal.Stores.storedUnder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.testing.Corpus;
import dev.bobbin.service.internal.Stores;
import dev.bobbin.service.internal.storage.NodeStorage;
import dev.bobbin.service.internal.storage.block.DiskStore;
import dev.bobbin.service.internal.storage.block.PartitionedWriter;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.hadoop.fs.FileUtil;
import org.junit.jupiter.api.Test;

/**
 * The input stands for an index, for a merged output's list of members and for one of its tables,
 * each with a valid checksum.
 */
public final class IndexFuzzTest {
  private static final int PARTITIONS = 3;
  private static final BlockId.ShuffleData OUTPUT = new BlockId.ShuffleData(0, 0, PARTITIONS);

  @Test
  void keptInputsAreReadOrRefused() throws IOException {
    assertThat(Corpus.of(IndexFuzzTest.class))
        .isNotEmpty()
        .allSatisfy(IndexFuzzTest::fuzzerTestOneInput);
  }

  public static void fuzzerTestOneInput(byte[] input) throws IOException {
    Path folder = Files.createTempDirectory("fuzz");
    try (NodeStorage storage = Stores.storage(folder, 1 << 16)) {
      DiskStore store = storage.open("application", "1");
      readMerged(new MergedStore(store, true), input);
      readIndex(store, folder, input);
    } finally {
      FileUtil.fullyDelete(folder.toFile());
    }
  }

  private static void readMerged(MergedStore store, byte[] input) throws IOException {
    ByteBuffer table = ByteBuffer.allocate(input.length + 8).putInt(input.length + 4).put(input);
    table.putInt(Checksums.of(table.array(), 0, table.position()) ^ 1);
    MergedId id = new MergedId(0, 0, PARTITIONS);
    byte[] members = Corpus.sealed(input).array();
    long[] offsets = new long[MergedOutput.sections(PARTITIONS) + 1];
    offsets[1] = members.length;
    Arrays.fill(offsets, 2, offsets.length, members.length + table.capacity());
    try (PartitionedWriter<MergedId> writer = new PartitionedWriter<>(store, id, 0)) {
      writer.write(ByteBuffer.wrap(members), 0);
      writer.write(table.clear(), members.length);
      writer.finish(offsets).call();
    }

    Corpus.accepts(
        () -> {
          MergedOutput merged = MergedOutput.read(store, id);
          assertThat(merged.slotOf(new BlockId.ShuffleData(0, 0, 0))).isLessThanOrEqualTo(0);
          for (int slot = 0; slot < merged.size(); slot++) {
            assertThat(merged.slotOf(merged.member(slot))).isEqualTo(slot);
            assertThat(merged.length(slot)).isNotNegative();
          }
        });
    try (FileRange section = store.openSection(id, 1)) {
      Corpus.accepts(
          () ->
              assertThat(LongStream.of(SizeTable.read(section, 2, 1, id)))
                  .allMatch(length -> length >= 0));
    }
    store.delete(id);
  }

  private static void readIndex(DiskStore store, Path folder, byte[] input) throws IOException {
    store.commitMapOutput(
        OUTPUT,
        PARTITIONS,
        List.of(Stores.spill(store, Collections.nCopies(PARTITIONS, new byte[10]))),
        Stores.CONTAINER);
    Path index =
        storedUnder(folder).stream()
            .filter(file -> file.toString().endsWith(".index"))
            .findAny()
            .orElseThrow();
    // The tag and the data file's random stamp stay.
    Files.write(
        index,
        Corpus.sealed(
                ByteBuffer.allocate(16 + input.length)
                    .put(Files.readAllBytes(index), 0, 16)
                    .put(input)
                    .array())
            .array());
    Corpus.accepts(
        () -> {
          long[] sizes = new long[PARTITIONS];
          store.addSizes(OUTPUT, PARTITIONS, 0, sizes);
          assertThat(LongStream.of(sizes)).allMatch(size -> size >= 0 && size <= 30);
          assertThat(LongStream.of(sizes).sum()).isEqualTo(30);
        });
  }
}
