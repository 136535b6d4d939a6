package dev.bobbin.service.internal.output;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.block.DiskStore;
import dev.bobbin.service.internal.storage.cache.FileRange;
import dev.bobbin.service.internal.storage.foreign.ForeignFiles;
import dev.bobbin.service.internal.storage.foreign.ForeignOutput;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A block or a map output that is being copied, opened at the offset where the copy goes on. */
public final class Original implements AutoCloseable {
  private interface Ranges {
    /** Returns the next range, or null after the last. */
    @Nullable FileRange next() throws IOException;
  }

  public final long length;

  /** The lengths of a map output's partitions. It is empty for a block. */
  public final long[] sizes;

  /** The version of a block, which its copy keeps so that a reader can resume there. */
  public final OptionalLong version;

  private final Ranges laterRanges;
  private final Runnable onClose;
  private @Nullable FileRange range;

  private Original(
      long length,
      long[] sizes,
      OptionalLong version,
      @Nullable FileRange first,
      Ranges laterRanges,
      Runnable onClose) {
    this.length = length;
    this.sizes = sizes;
    this.version = version;
    range = first;
    this.laterRanges = laterRanges;
    this.onClose = onClose;
  }

  public static Original ofBlock(DiskStore store, BlockId block, long offset) {
    FileRange range = store.getBytes(block);
    return ofRange(range, new long[0], OptionalLong.of(range.version()), offset);
  }

  /** Opens one of the service's own map outputs, whether or not it is merged, now or meanwhile. */
  public static Original ofOutput(
      ShuffleStore store, BlockId.ShuffleData output, int partitions, long offset)
      throws IOException {
    long[] sizes = store.measure(only(output), partitions);
    long length = Arrays.stream(sizes).sum();
    checkOffset(offset, length);
    ShuffleFetch fetch = new ShuffleFetch(store, only(output), partitions, 0, partitions, offset);
    Ranges ranges = () -> fetch.next((map, start, end, bytes, more) -> {});
    return new Original(length, sizes, OptionalLong.empty(), null, ranges, fetch::close);
  }

  /** Opens a map output in a store that merges nothing. */
  public static Original ofOutput(DiskStore store, BlockId.ShuffleData output, long offset)
      throws IOException {
    int partitions = store.partitionsOf(output);
    return ofContiguous(new OwnOutputs(store, partitions), output, partitions, offset);
  }

  public static Original ofOutput(ForeignFiles files, ForeignOutput name, long offset)
      throws IOException {
    int partitions;
    try (ForeignFiles.Output output = files.output(name)) {
      partitions = (int) Math.min(output.partitions(), Integer.MAX_VALUE);
    }
    try (ForeignOutputs source = new ForeignOutputs(files)) {
      return ofContiguous(source, name, partitions, offset);
    }
  }

  private static <K> Original ofContiguous(
      MapOutputSource<K> source, K output, int partitions, long offset) throws IOException {
    long[] sizes = new long[ProtocolLimits.checkPartitions(partitions)];
    source.addSizes(output, 0, sizes);
    return ofRange(source.open(output, 0, partitions), sizes, OptionalLong.empty(), offset);
  }

  private static Original ofRange(
      FileRange range, long[] sizes, OptionalLong version, long offset) {
    long length = range.remaining();
    try {
      checkOffset(offset, length);
    } catch (StatusException e) {
      range.close();
      throw e;
    }
    range.skip(offset);
    return new Original(length, sizes, version, range, () -> null, () -> {});
  }

  private static RequestedOutputs only(BlockId.ShuffleData output) {
    return new RequestedOutputs(
        output.shuffle(), List.of(output.map()), List.of(output.attempt()), 1);
  }

  private static void checkOffset(long offset, long length) {
    if (offset < 0 || offset > length) {
      throw StatusException.invalid("A copy of " + length + " bytes cannot go on at " + offset);
    }
  }

  /** Returns the range that has the next bytes. The caller advances it, and leaves it open. */
  public FileRange next() throws IOException {
    while (range == null || range.remaining() == 0) {
      closeRange();
      range = laterRanges.next();
      if (range == null) {
        throw StatusException.corrupt("An output is shorter than its " + length + " bytes");
      }
    }
    return range;
  }

  private void closeRange() {
    if (range != null) {
      range.close();
      range = null;
    }
  }

  @Override
  public void close() {
    closeRange();
    onClose.run();
  }
}
