package dev.bobbin.executor.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.cache.ReplicaSink;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.auth.FencedContainers;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.RestoreReplica;
import java.io.IOException;

/**
 * Answers other containers' requests to read and put blocks in memory, and the master's removals.
 */
record PeerSession(ContainerStorage storage, FencedContainers fenced, String caller, Session others)
    implements Session {

  @Override
  public Reply serve(Request request) throws IOException {
    return switch (request.getBodyCase()) {
      case GET_BLOCK -> storage.sender().send(BlockId.parse(request.getGetBlock().getBlock()));
      case PUT_BLOCK ->
          new ReplicaSink(
              request.getPutBlock(), storage.memory(), storage.reporter(), fenced, caller);
      case REMOVE_BLOCKS -> {
        fenced.addAndAwait(request.getRemoveBlocks().getFencedList());
        request
            .getRemoveBlocks()
            .getGroupsList()
            .forEach(group -> storage.remove(BlockGroup.of(group)));
        yield Reply.ok();
      }
      case RESTORE_REPLICA -> {
        RestoreReplica order = request.getRestoreReplica();
        storage
            .replicator()
            .restore(
                BlockId.parse(order.getBlock()),
                StorageLevel.valueOf(order.getLevel()),
                Address.of(order.getNode()));
        yield Reply.ok();
      }
      case RETIRE -> {
        storage.retire();
        yield Reply.ok();
      }
      default -> others.serve(request);
    };
  }
}
