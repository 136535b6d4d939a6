package dev.bobbin.service.internal.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Link;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.service.internal.disk.FileRange;
import dev.bobbin.service.internal.spark.wire.ClientFrame;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;

/** The open fetches of one connection. Only its running step touches them. */
final class BlockStreams implements AutoCloseable {
  private final Link link;
  private final Map<Long, BlockStream> open = new HashMap<>();

  /** A client that mixes up its connections then names a stream that does not exist. */
  private long nextId = ThreadLocalRandom.current().nextLong(1L << 56);

  BlockStreams(Link link) {
    this.link = link;
  }

  /** Returns the new stream's id, or nothing while the server is at its bound. */
  OptionalLong open(SparkExecutor executor, BlockList blocks, int requestBytes) {
    Runnable giveBack = link.openStream(executor.application(), requestBytes);
    if (giveBack == null) {
      return OptionalLong.empty();
    }
    if (blocks.size() == 0) {
      giveBack.run();
    } else {
      open.put(nextId, new BlockStream(executor, blocks, giveBack));
    }
    return OptionalLong.of(nextId++);
  }

  /** Returns a block in its frame. */
  Reply.Source answer(ClientFrame.BlockRequest request) throws IOException {
    BlockStream stream = open.get(request.stream());
    if (stream == null) {
      throw StatusException.invalid("This connection has no stream " + request.stream());
    }
    FileRange block;
    try {
      block = stream.take(request.chunk());
    } finally {
      if (stream.remaining() == 0) {
        open.remove(request.stream());
        stream.close();
      }
    }
    if (request.chunk() == 0) {
      link.traffic().beganToSend(System.nanoTime() - stream.opened);
    }
    try {
      return new FramedBlock(request.header(block.remaining()), block);
    } catch (StatusException tooLarge) {
      block.close();
      throw tooLarge;
    }
  }

  private record FramedBlock(ByteBuffer header, FileRange block) implements Reply.Source {
    @Override
    public boolean fill(Batch batch) throws IOException {
      if (header.hasRemaining()) {
        batch.countBlock();
        batch.write(header);
      }
      return block.fill(batch);
    }

    @Override
    public void close() {
      block.close();
    }
  }

  int size() {
    return open.size();
  }

  @Override
  public void close() {
    open.values().forEach(BlockStream::close);
    open.clear();
  }
}
