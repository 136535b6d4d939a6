package dev.bobbin.protocol.internal;

/** Limits that writers check early and the service enforces. */
public final class ProtocolLimits {
  /** The most partitions in a shuffle. A commit holds eight bytes for each. */
  public static final int MAX_PARTITIONS = 1 << 18;

  /** The most maps in a shuffle, so that their locations fit in one message. */
  public static final int MAX_MAPS = 1 << 20;

  /** The most maps in a fetch request, so that it fits in a message to the service. */
  public static final int MAX_MAPS_PER_FETCH = 1 << 16;

  /** The most maps that one request may check, so that it holds a worker only briefly. */
  public static final int MAX_MAPS_PER_CHECK = 256;

  /** The most items that one request may copy, publish or discard. */
  public static final int MAX_ITEMS_PER_COPY = 256;

  /** The most spills of a map task, so that its commit fits in a message to the service. */
  public static final int MAX_SPILLS = 1 << 14;

  /** The largest control message to a node's service. */
  public static final int MAX_SERVICE_MESSAGE_BYTES = 1 << 20;

  /** The largest control message to anything else. */
  public static final int MAX_MESSAGE_BYTES = 16 << 20;

  /** The largest serialized code, or result, of a task. */
  public static final int MAX_TASK_BYTES = 4 << 20;

  private ProtocolLimits() {}

  public static int checkPartitions(int partitions) {
    if (partitions < 1 || partitions > MAX_PARTITIONS) {
      throw new IllegalArgumentException(
          "A shuffle has 1 to " + MAX_PARTITIONS + " partitions, not " + partitions);
    }
    return partitions;
  }

  /** Returns how many maps one request may measure, so that it holds a worker only briefly. */
  public static int mapsPerMeasurement(int partitions) {
    return Math.min(1 << 10, (1 << 21) / partitions);
  }
}
