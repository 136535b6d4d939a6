package dev.bobbin.service.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.BlockStored;
import dev.bobbin.protocol.internal.wire.CommitMapOutput;
import dev.bobbin.protocol.internal.wire.GetBlock;
import dev.bobbin.protocol.internal.wire.PutBlock;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import dev.bobbin.service.internal.disk.BlockPut;
import dev.bobbin.service.internal.disk.FileRange;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/**
 * Answers one container's requests from the store of its application attempt. Every request may be
 * repeated.
 */
record StoreSession(NodeDescriber node, AttemptStore store, String container) implements Session {
  @Override
  public Reply serve(Request request) throws IOException {
    store.fenced.check(container);
    store.shuffles.load();
    return switch (request.getBodyCase()) {
      case PUT_BLOCK -> put(request.getPutBlock());
      case GET_BLOCK -> get(request.getGetBlock());
      case REMOVE_BLOCKS -> remove(request.getRemoveBlocks());
      case COMMIT_MAP_OUTPUT -> commit(request.getCommitMapOutput());
      case FETCH_SHUFFLE -> store.shuffles.fetch(request.getFetchShuffle());
      case MEASURE_SHUFFLE ->
          Reply.of(
              Response.newBuilder()
                  .setPartitionSizes(store.shuffles.measure(request.getMeasureShuffle())));
      case CHECK_OUTPUTS ->
          Reply.of(
              Response.newBuilder()
                  .setMissingOutputs(store.shuffles.check(request.getCheckOutputs())));
      case DESCRIBE_NODE ->
          Reply.of(Response.newBuilder().setNodeDescription(node.describe(store)));
      default -> throw Session.unsupported(request);
    };
  }

  private Reply put(PutBlock request) throws IOException {
    BlockId block = BlockId.parse(request.getBlock());
    if (request.getUpload().isEmpty()) {
      return into(store.blocks.putBytes(block, container));
    } else if (BlockId.parse(request.getUpload()) instanceof BlockId.TempLocal upload
        && request.getOffset() >= 0) {
      Optional<BlockPut> part = store.blocks.putPart(block, container, upload, request.getOffset());
      return part.isPresent()
          ? into(part.get())
          : alreadyStored(
              store
                  .blocks
                  .lengthOf(block, container)
                  .orElseThrow(
                      () ->
                          new StatusException(
                              Status.NOT_FOUND,
                              "The node has lost the first part of " + block.name())));
    }
    throw StatusException.invalid(
        "An upload is a temp_local block, and its offset is not negative");
  }

  private Reply into(BlockPut put) {
    return new Reply.Sink() {
      @Override
      public void write(ByteBuf bytes) throws IOException {
        for (ByteBuffer buffer : bytes.nioBuffers()) {
          put.write(buffer);
        }
      }

      @Override
      public Response.Builder finish(UploadEnd end) throws IOException {
        return end.getMore() ? Response.newBuilder() : stored(put.commit(end.getLength()));
      }

      @Override
      public void close() throws IOException {
        put.close();
      }
    };
  }

  /** For a last part that comes again, because its answer was lost. */
  private static Reply alreadyStored(long length) {
    return new Reply.Sink() {
      @Override
      public void write(ByteBuf bytes) {}

      @Override
      public Response.Builder finish(UploadEnd end) {
        return stored(length);
      }
    };
  }

  private Reply get(GetBlock request) {
    BlockId block = BlockId.parse(request.getBlock());
    FileRange range = store.blocks.getBytes(block);
    if (request.getOffset() != 0) {
      if (request.getVersion() != range.version()
          || request.getOffset() < 0
          || request.getOffset() > range.remaining()) {
        range.close();
        throw new StatusException(
            Status.NOT_FOUND, "The " + block.name() + " that was being read has been replaced");
      }
      range.skip(request.getOffset());
    }
    return range.asBlock(request.getWithVersion());
  }

  private Reply remove(RemoveBlocks request) throws IOException {
    List<BlockId> blocks = request.getBlocksList().stream().map(BlockId::parse).toList();
    request.getFencedList().forEach(Identity::checkContainer);
    store.fenced.addAndAwait(request.getFencedList());
    for (BlockId block : blocks) {
      store.remove(block, container);
    }
    for (BlockGroup group :
        request.getEverything()
            ? store.groups()
            : request.getGroupsList().stream().map(BlockGroup::of).toList()) {
      store.remove(group);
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
