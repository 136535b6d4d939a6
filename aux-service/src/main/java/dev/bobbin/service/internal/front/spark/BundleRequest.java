package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.front.spark.wire.Fields;

/**
 * The plugin's request, for ranges of map outputs of any executors on this node. After the
 * application come {@code i32} shuffle, {@code i32} limit in bytes and an array of executors: each
 * is its id and an array of {@code i64} map, {@code i32} first partition and {@code i32} end.
 */
final class BundleRequest {
  static final int MAX_RANGES = 4096;
  private static final int RANGE_BYTES = Long.BYTES + 2 * Integer.BYTES;

  record Range(String executor, long map, int start, int end) {}

  final int shuffle;
  final int maxBytes;
  final int size;
  private final Fields ranges;
  private String executor = "";
  private int leftInExecutor;

  BundleRequest(Fields fields) {
    shuffle = fields.readInt();
    maxBytes = fields.readInt();
    int executors = fields.readCount(2 * Integer.BYTES);
    ranges = fields.copy();
    int total = 0;
    for (int i = 0; i < executors; i++) {
      fields.skip(fields.readCount(1));
      int count = fields.readCount(RANGE_BYTES);
      fields.skip((long) count * RANGE_BYTES);
      total += count;
      if (count == 0 || total > MAX_RANGES) {
        throw StatusException.invalid(
            "A bundle has a range for each of its executors, and at most " + MAX_RANGES);
      }
    }
    fields.finish();
    size = total;
  }

  /** Returns the next of the {@link #size} ranges. */
  Range next() {
    if (leftInExecutor == 0) {
      executor = ranges.readString();
      leftInExecutor = ranges.readInt();
    }
    leftInExecutor--;
    return new Range(executor, ranges.readLong(), ranges.readInt(), ranges.readInt());
  }
}
