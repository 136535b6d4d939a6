package dev.bobbin.executor.internal.cache;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.executor.internal.cluster.MasterClient;
import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.executor.internal.format.FrameReader;
import dev.bobbin.executor.internal.format.FrameWriter;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.executor.internal.memory.Reservation;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Upload;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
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
  private final NodeClient nodes;
  private final BlockReporter reporter;
  private final Counters counters;

  public Replicator(
      MemoryStore memory,
      MasterClient master,
      NodeClient nodes,
      BlockReporter reporter,
      Counters counters) {
    this.memory = memory;
    this.master = master;
    this.nodes = nodes;
    this.reporter = reporter;
    this.counters = counters;
  }

  /** Makes the second copy of a new block. If it is in memory, the caller must keep it pinned. */
  void replicate(BlockId block, StorageLevel level, boolean inMemory) {
    boolean copied = copy(block, level, inMemory, nodes.ownNode());
    counters.add(copied ? Counter.REPLICAS : Counter.REPLICAS_MISSED, 1);
  }

  /** Copies a block that has lost its second copy, and returns once the master knows. */
  public void restore(BlockId block, StorageLevel level, NodeId origin) {
    if (copy(block, level, memory.contains(block), origin)) {
      counters.add(Counter.REPLICAS_RESTORED, 1);
      reporter.heartbeat();
    }
  }

  /**
   * Copies blocks from memory off this draining node, and returns once the master knows. A block of
   * any level may go to a disk, which costs less than computing it again.
   */
  public void move(List<BlockId> blocks, List<Location> targets) {
    boolean any = false;
    for (BlockId block : blocks) {
      StorageLevel level = memory.levelOf(block).orElse(null);
      any |= level != null && copy(block, level, true, nodes.ownNode(), targets, true);
    }
    reporter.heartbeat();
    if (!any) {
      throw StatusException.noRoom("No other node has taken " + blocks.get(0).name());
    }
  }

  private boolean copy(BlockId block, StorageLevel level, boolean inMemory, NodeId origin) {
    List<Location> targets = master.placeReplica(block, level, origin);
    return copy(block, level, inMemory, origin, targets, level.usesDisk());
  }

  private boolean copy(
      BlockId block,
      StorageLevel level,
      boolean inMemory,
      NodeId origin,
      List<Location> targets,
      boolean mayUseDisk) {
    for (Location target : targets) {
      if (inMemory
          && target instanceof Location.Memory
          && push(block, level, origin, target.address()).isPresent()) {
        return true;
      }
      NodeId node = target.node();
      OptionalLong length =
          mayUseDisk ? push(block, level, origin, node.address()) : OptionalLong.empty();
      if (length.isPresent()) {
        reporter.onDisk(block, node, length.getAsLong());
        return true;
      }
    }
    return false;
  }

  private OptionalLong push(BlockId block, StorageLevel level, NodeId origin, Address target) {
    try (Reservation buffers = memory.reserveForTask();
        InputStream frames =
            memory
                .getBytesToCopy(block)
                .orElseGet(() -> nodes.getBytes(origin, block, WINDOW_BYTES));
        Upload upload = nodes.putReplica(target, block, level)) {
      buffers.grow(WINDOW_BYTES + FrameWriter.MAX_BUFFER_BYTES);
      new FrameReader(frames).copyFrames(upload);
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
