package dev.bobbin.executor.internal.cache;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.memory.IncomingBlock;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.FencedContainers;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.BlockStored;
import dev.bobbin.protocol.internal.wire.PutBlock;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.io.IOException;

/** Receives a peer's replica into this container's memory, and fails as soon as room runs out. */
public final class ReplicaSink implements Reply.Sink {
  private final BlockId block;
  private final IncomingBlock incoming;
  private final BlockReporter reporter;
  private final FencedContainers fenced;
  private final String sender;
  private long length;

  public ReplicaSink(
      PutBlock request,
      MemoryStore memory,
      BlockReporter reporter,
      FencedContainers fenced,
      String sender) {
    this.fenced = fenced;
    this.sender = sender;
    block = BlockId.parse(request.getBlock());
    incoming = memory.receive(block, StorageLevel.valueOf(request.getLevel()));
    this.reporter = reporter;
  }

  @Override
  public void write(ByteBuf bytes) {
    length += bytes.readableBytes();
    if (!incoming.add(ByteBufUtil.getBytes(bytes))) {
      throw StatusException.noRoom("No room in memory for " + block.name());
    }
  }

  @Override
  public Response.Builder finish(UploadEnd end) throws IOException {
    fenced.publish(
        sender,
        () -> {
          incoming.store();
          return block;
        });
    reporter.flush();
    return Response.newBuilder().setBlockStored(BlockStored.newBuilder().setLength(length));
  }

  @Override
  public void close() {
    incoming.close();
  }
}
