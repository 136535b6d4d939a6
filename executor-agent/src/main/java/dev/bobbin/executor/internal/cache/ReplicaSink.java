package dev.bobbin.executor.internal.cache;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.memory.IncomingBlock;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.BlockStored;
import dev.bobbin.protocol.internal.wire.PutBlock;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;

/**
 * Takes a peer's replica into this container's memory, or says as early as it can that there is no
 * room.
 */
public final class ReplicaSink implements Reply.Sink {
  private final BlockId block;
  private final IncomingBlock incoming;
  private final BlockReporter reporter;
  private long length;

  public ReplicaSink(PutBlock request, MemoryStore memory, BlockReporter reporter) {
    block = BlockId.parse(request.getBlock());
    incoming = memory.receive(block, StorageLevel.valueOf(request.getLevel()));
    this.reporter = reporter;
  }

  @Override
  public void write(ByteBuf bytes) {
    length += bytes.readableBytes();
    if (!incoming.add(ByteBufUtil.getBytes(bytes))) {
      throw new StatusException(Status.NO_ROOM, "No room in memory for " + block.name());
    }
  }

  @Override
  public Response.Builder finish(UploadEnd end) {
    incoming.store();
    reporter.flush();
    return Response.newBuilder().setBlockStored(BlockStored.newBuilder().setLength(length));
  }

  @Override
  public void close() {
    incoming.close();
  }
}
