package dev.bobbin.protocol.internal;

/** Bounds that writers check early and the service enforces. */
public final class ProtocolLimits {
  /** Partitions of one shuffle. A commit holds eight bytes for each. */
  public static final int MAX_PARTITIONS = 1 << 18;

  /** Maps of one shuffle, so that their locations fit one message. */
  public static final int MAX_MAPS = 1 << 20;

  /** Maps in one fetch request, so that it fits a message to the service. */
  public static final int MAX_MAPS_PER_FETCH = 1 << 16;

  /** Maps that one request may have a node look for, so that it holds a worker only briefly. */
  public static final int MAX_MAPS_PER_CHECK = 256;

  /** Spills of one map task, so that its commit fits a message to the service. */
  public static final int MAX_SPILLS = 1 << 14;

  /** A control message to a node's service. */
  public static final int MAX_SERVICE_MESSAGE_BYTES = 1 << 20;

  /** Any other control message. */
  public static final int MAX_MESSAGE_BYTES = 16 << 20;

  /** A task's serialized code, or its result. */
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
