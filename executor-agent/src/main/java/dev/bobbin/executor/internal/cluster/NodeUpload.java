package dev.bobbin.executor.internal.cluster;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.io.BulkOutputStream;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Payload;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.PutBlock;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Uploads a block to this container's node, from one thread. Each part is kept until the node has
 * acknowledged it, so the upload survives a restart of the NodeManager. One part is filled while
 * another is sent. Closing without {@link #finish} makes the node drop what it has received.
 */
public final class NodeUpload extends BulkOutputStream {
  /** The size of a part, which fits a container's direct memory however many tasks run. */
  private static final int PART_BYTES =
      (int) Math.min(1 << 20, Math.max(128 << 10, Runtime.getRuntime().maxMemory() / 512));

  private final RpcClient client;
  private final NodeClient nodes;
  private final BlockId block;
  private final PutBlock.Builder request;
  private final UploadEnd.Builder end = UploadEnd.newBuilder();
  private Payload filling;
  private Payload sent;
  private @Nullable CompletableFuture<Response> answer;
  private long written;
  private boolean finished;

  NodeUpload(RpcClient client, NodeClient nodes, BlockId block) {
    this.client = client;
    this.nodes = nodes;
    this.block = block;
    request = PutBlock.newBuilder().setBlock(block.name());
    filling = client.newPayload(PART_BYTES);
    sent = client.newPayload(PART_BYTES);
  }

  public long written() {
    return written;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    for (int stop = offset + length; offset < stop; ) {
      if (filling.isFull()) {
        if (request.getUpload().isEmpty()) {
          request.setUpload(new BlockId.TempLocal(UUID.randomUUID()).name());
        }
        sendPart(true, 0);
      }
      int taken = filling.add(bytes, offset, stop - offset);
      offset += taken;
      written += taken;
    }
  }

  /** Ends a block of this length, and returns the length of the copy that the node holds. */
  public long finish(long length) {
    sendPart(false, length);
    long stored = awaitPart().getBlockStored().getLength();
    finished = true;
    return stored;
  }

  private void sendPart(boolean more, long length) {
    if (answer != null) {
      awaitPart();
    }
    Payload full = filling;
    filling = sent;
    filling.close();
    sent = full;
    request.setOffset(written - full.size());
    end.setMore(more).setLength(length);
    answer = send();
  }

  private CompletableFuture<Response> send() {
    try {
      return client.send(
          nodes.ownNode().address(), Request.newBuilder().setPutBlock(request), sent, end);
    } catch (StatusException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private Response awaitPart() {
    try {
      return nodes.await(
          nodes.ownNode(), requireNonNull(answer), () -> answer = send(), Duration.ZERO);
    } catch (StatusException e) {
      throw new StatusException(
          e.status(), "Cannot store " + block.name() + ": " + e.getMessage(), e);
    }
  }

  @Override
  public void close() {
    filling.close();
    sent.close();
    if (!finished && answer != null && !request.getUpload().isEmpty()) {
      finished = true;
      nodes.discardAfter(answer, BlockId.parse(request.getUpload()));
    }
  }
}
