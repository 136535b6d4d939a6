package dev.bobbin.executor.internal.cluster;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.format.Rereadable;
import dev.bobbin.executor.internal.io.BulkInputStream;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.GetBlock;
import dev.bobbin.protocol.internal.wire.Request;
import java.io.DataInputStream;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Reads a block from a node's disk. After a failure it resumes if the version is unchanged, there
 * or at a node that the block has been copied to.
 */
final class NodeDownload extends BulkInputStream implements Rereadable {
  private final RpcClient client;
  private final NodeClient nodes;
  private final BlockId block;
  private final GetBlock.Builder request;
  private final int window;
  private final Counters counters;
  private NodeId node;
  private NodeRetries retries;
  private @Nullable Download download;
  private long position;

  NodeDownload(
      RpcClient client,
      NodeClient nodes,
      NodeId node,
      BlockId block,
      int window,
      Counters counters) {
    this.client = client;
    this.node = node;
    this.window = window;
    this.nodes = nodes;
    this.block = block;
    retries = nodes.retries(node);
    this.counters = counters;
    request = GetBlock.newBuilder().setBlock(block.name());
  }

  @Override
  protected int readSome(byte[] target, int offset, int length) throws IOException {
    while (true) {
      try {
        int read = (download != null ? download : open(node)).read(target, offset, length);
        position += Math.max(0, read);
        retries.progressed();
        return read;
      } catch (StatusException e) {
        close();
        if (FailureKind.of(e) != FailureKind.UNREACHABLE || !resumeElsewhere()) {
          retries.after(e);
        }
      }
    }
  }

  private boolean resumeElsewhere() throws IOException {
    for (NodeId other : nodes.disksWith(block)) {
      try {
        if (!other.equals(node)) {
          // This fails unless the other node has the version that is being read.
          open(other).hasMore();
          node = other;
          retries = nodes.retries(other);
          counters.add(Counter.READS_MOVED, 1);
          return true;
        }
      } catch (StatusException e) {
        close();
      }
    }
    return false;
  }

  private Download open(NodeId holder) throws IOException {
    request.setOffset(position).setWithVersion(position == 0);
    Download opened =
        client.download(holder.address(), Request.newBuilder().setGetBlock(request), window);
    download = opened;
    if (position == 0) {
      request.setVersion(new DataInputStream(opened).readLong());
    }
    return opened;
  }

  @Override
  public void reread(int bytes) {
    close();
    position -= bytes;
  }

  @Override
  public void repaired() {
    counters.add(Counter.DAMAGED_ON_WIRE, 1);
  }

  @Override
  public void close() {
    if (download != null) {
      download.close();
      download = null;
    }
  }
}
