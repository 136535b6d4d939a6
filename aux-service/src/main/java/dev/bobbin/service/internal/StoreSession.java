package dev.bobbin.service.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.BlockStored;
import dev.bobbin.protocol.internal.wire.CommitMapOutput;
import dev.bobbin.protocol.internal.wire.GroupRef;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import dev.bobbin.service.internal.disk.DiskStore;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** Answers one container's requests from the store of its application attempt. */
record StoreSession(AttemptStore store, String container) implements Session {

  @Override
  public Reply serve(Request request) throws IOException {
    return switch (request.getBodyCase()) {
      case PUT_BLOCK -> put(BlockId.parse(request.getPutBlock().getBlock()));
      case GET_BLOCK -> store.blocks.getBytes(BlockId.parse(request.getGetBlock().getBlock()));
      case REMOVE_BLOCKS -> remove(request.getRemoveBlocks());
      case COMMIT_MAP_OUTPUT -> commit(request.getCommitMapOutput());
      case FETCH_SHUFFLE -> store.shuffles.fetch(request.getFetchShuffle());
      case MEASURE_SHUFFLE ->
          Reply.of(
              Response.newBuilder()
                  .setPartitionSizes(store.shuffles.measure(request.getMeasureShuffle())));
      default -> throw Session.unsupported(request);
    };
  }

  private Reply put(BlockId block) throws IOException {
    DiskStore.Put put = store.blocks.putBytes(block, container);
    return new Reply.Sink() {
      @Override
      public void write(ByteBuf bytes) throws IOException {
        for (ByteBuffer buffer : bytes.nioBuffers()) {
          put.write(buffer);
        }
      }

      @Override
      public Response.Builder finish(UploadEnd end) throws IOException {
        return stored(put.commit(end.getLength()));
      }

      @Override
      public void close() throws IOException {
        put.close();
      }
    };
  }

  private Reply remove(RemoveBlocks request) throws IOException {
    for (BlockId block : request.getBlocksList().stream().map(BlockId::parse).toList()) {
      store.remove(block, container);
    }
    for (GroupRef group : request.getGroupsList()) {
      store.remove(BlockGroup.of(group));
    }
    return Reply.ok();
  }

  private Reply commit(CommitMapOutput request) throws IOException {
    BlockId.ShuffleData output =
        new BlockId.ShuffleData(request.getShuffle(), request.getMap(), request.getAttempt());
    List<BlockId> spills = request.getSpillsList().stream().map(BlockId::parse).toList();
    return Reply.of(
        stored(store.shuffles.commit(output, request.getPartitions(), spills, container)));
  }

  private static Response.Builder stored(long length) {
    return Response.newBuilder().setBlockStored(BlockStored.newBuilder().setLength(length));
  }
}
