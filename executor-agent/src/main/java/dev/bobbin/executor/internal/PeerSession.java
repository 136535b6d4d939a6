package dev.bobbin.executor.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cache.ReplicaSink;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.IOException;
import java.io.InputStream;

/**
 * Answers other containers' requests to read and put blocks in memory, and the master's removals.
 */
record PeerSession(ContainerStorage storage, Session others) implements Session {
  private static final int COPY_BYTES = 32 << 10;

  @Override
  public Reply serve(Request request) throws IOException {
    return switch (request.getBodyCase()) {
      case GET_BLOCK -> get(BlockId.parse(request.getGetBlock().getBlock()));
      case PUT_BLOCK ->
          new ReplicaSink(request.getPutBlock(), storage.memory(), storage.reporter());
      case REMOVE_BLOCKS -> {
        request
            .getRemoveBlocks()
            .getGroupsList()
            .forEach(group -> storage.remove(BlockGroup.of(group)));
        yield Reply.ok();
      }
      case RETIRE -> {
        storage.retire();
        yield Reply.ok();
      }
      default -> others.serve(request);
    };
  }

  private Reply get(BlockId block) {
    InputStream frames =
        storage
            .memory()
            .getBytes(block)
            .orElseThrow(
                () ->
                    new StatusException(
                        Status.NOT_FOUND, block.name() + " is not in this executor's memory"));
    byte[] buffer = new byte[COPY_BYTES];
    return new Reply.Source() {
      @Override
      public boolean fill(Batch batch) throws IOException {
        while (batch.room() > 0) {
          int read = frames.read(buffer, 0, Math.min(buffer.length, batch.room()));
          if (read < 0) {
            return false;
          }
          batch.write(buffer, 0, read);
          storage.counters().add(Counter.PEER_BYTES_SENT, read);
        }
        return true;
      }

      @Override
      public void close() throws IOException {
        frames.close();
      }
    };
  }
}
