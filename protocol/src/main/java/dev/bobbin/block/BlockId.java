package dev.bobbin.block;

import java.io.Serializable;
import java.util.UUID;

/** Names a block, which is an immutable run of records or bytes. Ids are never negative. */
public sealed interface BlockId extends Serializable {

  /** Returns the block's name, which is also the name of its file on a node. */
  String name();

  /**
   * Returns the id that has this {@link #name}.
   *
   * @throws IllegalArgumentException if no id has exactly this name
   */
  static BlockId parse(String name) {
    return BlockNames.parse(name);
  }

  /** One partition of a cached dataset. */
  record Partition(int dataset, int partition) implements BlockId {
    /** Refuses negative numbers. */
    public Partition {
      BlockNames.requireNotNegative(dataset, partition);
    }

    @Override
    public String name() {
      return "rdd_" + dataset + "_" + partition;
    }
  }

  /** The decoded value of a broadcast, which exists in memory only. */
  record BroadcastValue(int broadcast) implements BlockId {
    /** Refuses a negative number. */
    public BroadcastValue {
      BlockNames.requireNotNegative(broadcast, 0);
    }

    @Override
    public String name() {
      return "broadcast_" + broadcast;
    }
  }

  /** One piece of a serialized broadcast. */
  record BroadcastPiece(int broadcast, int piece) implements BlockId {
    /** Refuses negative numbers. */
    public BroadcastPiece {
      BlockNames.requireNotNegative(broadcast, piece);
    }

    @Override
    public String name() {
      return "broadcast_" + broadcast + "_piece" + piece;
    }
  }

  /** What one attempt of one map wrote, partition after partition. */
  record ShuffleData(int shuffle, int map, int attempt) implements BlockId {
    /** Refuses negative numbers. */
    public ShuffleData {
      BlockNames.requireNotNegative(shuffle, Math.min(map, attempt));
    }

    @Override
    public String name() {
      return "shuffle_" + shuffle + "_" + map + "_" + attempt + ".data";
    }
  }

  /** Where each partition starts in the {@link ShuffleData} with the same numbers. */
  record ShuffleIndex(int shuffle, int map, int attempt) implements BlockId {
    /** Refuses negative numbers. */
    public ShuffleIndex {
      BlockNames.requireNotNegative(shuffle, Math.min(map, attempt));
    }

    @Override
    public String name() {
      return "shuffle_" + shuffle + "_" + map + "_" + attempt + ".index";
    }
  }

  /** A map task's spill, held by the node until the task commits. */
  record TempShuffle(UUID id) implements BlockId {
    @Override
    public String name() {
      return "temp_shuffle_" + id;
    }
  }

  /** A scratch file that only its writer reads. */
  record TempLocal(UUID id) implements BlockId {
    @Override
    public String name() {
      return "temp_local_" + id;
    }
  }
}
