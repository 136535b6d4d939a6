package dev.bobbin.protocol.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.GroupRef;
import java.io.Serializable;
import java.util.Locale;
import java.util.Optional;

/** All the blocks of one dataset, shuffle or broadcast: the unit of removal. */
public record BlockGroup(GroupKind kind, int id) implements Serializable {

  public static BlockGroup dataset(int id) {
    return new BlockGroup(GroupKind.DATASET, id);
  }

  public static BlockGroup shuffle(int id) {
    return new BlockGroup(GroupKind.SHUFFLE, id);
  }

  public static BlockGroup broadcast(int id) {
    return new BlockGroup(GroupKind.BROADCAST, id);
  }

  public static BlockGroup of(GroupRef group) {
    return new BlockGroup(group.getKind(), group.getId());
  }

  /** Returns the block's group; a temporary block has none. */
  public static Optional<BlockGroup> of(BlockId block) {
    if (block instanceof BlockId.Partition partition) {
      return Optional.of(dataset(partition.dataset()));
    } else if (block instanceof BlockId.BroadcastValue value) {
      return Optional.of(broadcast(value.broadcast()));
    } else if (block instanceof BlockId.BroadcastPiece piece) {
      return Optional.of(broadcast(piece.broadcast()));
    } else if (block instanceof BlockId.ShuffleData data) {
      return Optional.of(shuffle(data.shuffle()));
    } else if (block instanceof BlockId.ShuffleIndex index) {
      return Optional.of(shuffle(index.shuffle()));
    }
    return Optional.empty();
  }

  public boolean contains(BlockId block) {
    return of(block).filter(this::equals).isPresent();
  }

  public GroupRef toWire() {
    return GroupRef.newBuilder().setKind(kind).setId(id).build();
  }

  @Override
  public String toString() {
    return kind.name().toLowerCase(Locale.ROOT) + " " + id;
  }
}
