package dev.bobbin.executor.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.cache.BlockSender;
import dev.bobbin.executor.internal.cache.ReplicaSink;
import dev.bobbin.executor.internal.cache.Replicator;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.auth.FencedContainers;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.protocol.internal.wire.MoveBlocks;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.RestoreReplica;
import java.io.IOException;
import java.util.function.Consumer;

/** Answers the requests of other containers and of the master about this container's memory. */
final class PeerServer {
  private final MemoryStore memory;
  private final BlockSender sender;
  private final Replicator replicator;
  private final BlockReporter reporter;
  private final Counters counters;
  private final Consumer<BlockGroup> onRemoval;
  private final FencedContainers fenced = new FencedContainers();

  /** Creates the server. {@code onRemoval} makes other parts drop what they cache of a group. */
  PeerServer(
      MemoryStore memory,
      BlockSender sender,
      Replicator replicator,
      BlockReporter reporter,
      Counters counters,
      Consumer<BlockGroup> onRemoval) {
    this.memory = memory;
    this.sender = sender;
    this.replicator = replicator;
    this.reporter = reporter;
    this.counters = counters;
    this.onRemoval = onRemoval;
  }

  /** Answers a container's request, or passes it to {@code others} if it is not about blocks. */
  Reply serve(String caller, Request request, Session others) throws IOException {
    return switch (request.getBodyCase()) {
      case GET_BLOCK -> sender.send(BlockId.parse(request.getGetBlock().getBlock()));
      case PUT_BLOCK -> new ReplicaSink(request.getPutBlock(), memory, reporter, fenced, caller);
      case REMOVE_BLOCKS -> {
        fenced.addAndAwait(request.getRemoveBlocks().getFencedList());
        request.getRemoveBlocks().getGroupsList().forEach(group -> remove(BlockGroup.of(group)));
        yield Reply.ok();
      }
      case RESTORE_REPLICA -> {
        RestoreReplica order = request.getRestoreReplica();
        replicator.restore(
            BlockId.parse(order.getBlock()),
            StorageLevel.valueOf(order.getLevel()),
            NodeId.of(order.getNode()));
        yield Reply.ok();
      }
      case MOVE_BLOCKS -> {
        MoveBlocks order = request.getMoveBlocks();
        replicator.move(
            order.getBlocksList().stream().map(BlockId::parse).toList(),
            order.getTargetsList().stream().map(Location::of).toList());
        yield Reply.ok();
      }
      case RETIRE -> {
        retire(request.getRetire().getAllLevels());
        yield Reply.ok();
      }
      default -> others.serve(request);
    };
  }

  /** Drops a group's blocks, and returns once the master has this container's last report of it. */
  private void remove(BlockGroup group) {
    memory.remove(group::contains);
    onRemoval.accept(group);
    if (group.kind() == GroupKind.DATASET && counters.hasUsed(group.id())) {
      reporter.heartbeat();
      counters.removeDataset(group.id());
    }
    reporter.flush();
  }

  /** Saves to the node the blocks whose level allows disk, or all, and tells the master. */
  void retire(boolean allLevels) {
    if (allLevels) {
      memory.saveAllLevels();
    } else {
      memory.saveAll();
    }
    reporter.heartbeat();
  }
}
