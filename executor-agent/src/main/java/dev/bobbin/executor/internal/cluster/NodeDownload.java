package dev.bobbin.executor.internal.cluster;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.format.Rereadable;
import dev.bobbin.executor.internal.io.BulkInputStream;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.GetBlock;
import dev.bobbin.protocol.internal.wire.Request;
import java.io.DataInputStream;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Reads a block from a node's disk. After a failure it resumes, if the version is unchanged. */
final class NodeDownload extends BulkInputStream implements Rereadable {
  private final RpcClient client;
  private final NodeId node;
  private final GetBlock.Builder request;
  private final int window;
  private final NodeRetries retries;
  private final Counters counters;
  private @Nullable Download download;
  private long position;

  NodeDownload(
      RpcClient client,
      NodeId node,
      BlockId block,
      int window,
      NodeRetries retries,
      Counters counters) {
    this.client = client;
    this.node = node;
    this.window = window;
    this.retries = retries;
    this.counters = counters;
    request = GetBlock.newBuilder().setBlock(block.name());
  }

  @Override
  protected int readSome(byte[] target, int offset, int length) throws IOException {
    while (true) {
      try {
        int read = (download != null ? download : open()).read(target, offset, length);
        position += Math.max(0, read);
        retries.progressed();
        return read;
      } catch (StatusException e) {
        close();
        retries.after(e);
      }
    }
  }

  private Download open() throws IOException {
    request.setOffset(position).setWithVersion(position == 0);
    Download opened =
        client.download(node.address(), Request.newBuilder().setGetBlock(request), window);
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
