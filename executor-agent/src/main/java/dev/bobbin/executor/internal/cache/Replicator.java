package dev.bobbin.executor.internal.cache;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.MasterClient;
import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.executor.internal.format.FrameWriter;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.executor.internal.memory.Reservation;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Upload;
import dev.bobbin.protocol.internal.wire.Holder;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.IOException;
import java.io.InputStream;
import java.util.OptionalLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Pushes the second copy of a block to another node: into an executor's memory if the first is in
 * memory and that executor has room, and otherwise, where the level allows, onto the node's disk. A
 * block that nobody takes has one copy.
 */
public final class Replicator {
  private static final Logger LOG = LoggerFactory.getLogger(Replicator.class);
  private static final int WINDOW_BYTES = 256 << 10;

  private final MemoryStore memory;
  private final MasterClient master;
  private final BlockKeeper keeper;

  public Replicator(MemoryStore memory, MasterClient master, BlockKeeper keeper) {
    this.memory = memory;
    this.master = master;
    this.keeper = keeper;
  }

  /** The caller keeps a block that is in memory pinned. */
  void replicate(BlockId block, StorageLevel level, boolean inMemory) {
    for (Holder target : master.placeReplica(level.usesDisk())) {
      if ((inMemory
              && target.hasExecutor()
              && toMemory(block, level, Address.of(target.getExecutor())))
          || (level.usesDisk() && toDisk(block, level, Address.of(target.getNode())))) {
        keeper.counters().add(Counter.REPLICAS, 1);
        return;
      }
    }
    keeper.counters().add(Counter.REPLICAS_MISSED, 1);
  }

  private boolean toMemory(BlockId block, StorageLevel level, Address executor) {
    return push(block, level, executor).isPresent();
  }

  private boolean toDisk(BlockId block, StorageLevel level, Address node) {
    OptionalLong length = push(block, level, node);
    length.ifPresent(bytes -> keeper.reporter().onDisk(block, node, bytes));
    return length.isPresent();
  }

  private OptionalLong push(BlockId block, StorageLevel level, Address target) {
    NodeClient nodes = keeper.nodes();
    try (Reservation buffers = memory.reserveForTask();
        InputStream frames =
            memory
                .getBytes(block)
                .orElseGet(() -> nodes.getBytes(nodes.ownNode(), block, WINDOW_BYTES));
        Upload upload = nodes.putReplica(target, block, level)) {
      buffers.grow(WINDOW_BYTES + FrameWriter.MAX_BUFFER_BYTES);
      frames.transferTo(upload);
      return OptionalLong.of(upload.finish(upload.written()).getBlockStored().getLength());
    } catch (IOException | StatusException e) {
      StatusException failure = StatusException.of(e);
      if (failure.status() == Status.CANCELLED) {
        throw failure;
      } else if (failure.status() != Status.NO_ROOM) {
        LOG.warn("Cannot copy {} to {}: {}", block.name(), target, failure.getMessage());
      }
      return OptionalLong.empty();
    }
  }
}
