package dev.bobbin.service.internal.output;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** Finds one request's blocks in the {@link ForeignCopies}. It keeps no file open. */
public final class CopyReader {
  /** A request names its blocks nearly in the files' order, so a few tables are enough. */
  private static final int MAX_TABLES = 4;

  /** The memory of a reader's tables. */
  public static final int BYTES = MAX_TABLES * (MergedOutput.MAX_MEMBERS + 16) * Long.BYTES;

  /** Where each member's block starts in one partition's section, and where the last one ends. */
  private static final class Table {
    final MergedOutput file;
    final int section;
    final long[] offsets;

    Table(MergedOutput file, int section, long[] offsets) {
      this.file = file;
      this.section = section;
      this.offsets = offsets;
    }
  }

  /** Blocks that lie side by side in a merged file. */
  public final class Run {
    private final MergedOutput file;
    private final int section;
    private final long start;
    private long end;

    private Run(MergedOutput file, int section, long start, long end) {
      this.file = file;
      this.section = section;
      this.start = start;
      this.end = end;
    }

    public long length() {
      return end - start;
    }

    /** Extends this run by another, and returns true, if that one follows it directly. */
    public boolean join(Run next) {
      boolean follows = next.file.equals(file) && next.section == section && next.start == end;
      if (follows) {
        end = next.end;
      }
      return follows;
    }

    public FileRange open() throws IOException {
      try (FileRange all = copies.merged.openSection(file.id, section)) {
        all.skip(start);
        return all.take(length());
      }
    }

    /** Drops the file after a failed read, so that the next request gets the originals. */
    public void failed() {
      copies.drop(file);
    }
  }

  private final ForeignCopies copies;
  private final Deque<Table> tables = new ArrayDeque<>();

  CopyReader(ForeignCopies copies) {
    this.copies = copies;
  }

  public boolean hasCopy(BlockId.ShuffleData output) {
    return copies.catalog.holderOf(output) != null;
  }

  /** Returns where a block is, or null if it has to be read from its own file. */
  public @Nullable Run locate(BlockId.ShuffleData output, int partition) {
    MergedOutput file = copies.catalog.holderOf(output);
    int slot = file == null ? -1 : file.slotOf(output);
    if (file == null || slot < 0 || partition < 0 || partition >= file.partitions()) {
      return null;
    }
    int section = file.sectionOfPartition(partition);
    try {
      long[] offsets = tableOf(file, section).offsets;
      return new Run(file, section, offsets[slot], offsets[slot + 1]);
    } catch (IOException | UncheckedIOException | StatusException unreadable) {
      copies.drop(file);
      return null;
    }
  }

  private Table tableOf(MergedOutput file, int section) throws IOException {
    for (Table table : tables) {
      if (table.section == section && table.file.equals(file)) {
        return table;
      }
    }
    long[] offsets = new long[file.size() + 1];
    try (FileRange bytes = copies.merged.openSection(file.id, section)) {
      long start = bytes.position();
      System.arraycopy(
          SizeTable.read(bytes, file.size(), section, file.id), 0, offsets, 1, file.size());
      offsets[0] = bytes.position() - start;
    }
    for (int slot = 0; slot < file.size(); slot++) {
      offsets[slot + 1] += offsets[slot];
    }
    if (tables.size() == MAX_TABLES) {
      tables.removeLast();
    }
    tables.addFirst(new Table(file, section, offsets));
    return tables.getFirst();
  }
}
