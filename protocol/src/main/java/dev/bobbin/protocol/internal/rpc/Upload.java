package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.zip.CRC32C;

/**
 * A stream of the bytes that a client sends in one call, to be written by one thread. A write
 * blocks while the server is behind. Closing without {@link #finish} makes the server drop what it
 * got.
 */
public final class Upload extends OutputStream {
  /** Buffers are flushed in groups, because each flush wakes three threads. */
  private static final int BUFFERS_PER_FLUSH = 4;

  private final ClientConnection connection;
  private final Duration timeout;
  private final int call;
  private final CompletableFuture<Response> response = new CompletableFuture<>();
  private final Payload pending;
  private final CRC32C crc = new CRC32C();
  private ChannelFuture lastSent;
  private long written;

  Upload(ClientConnection connection, Request request, Duration timeout) {
    this.connection = connection;
    this.timeout = timeout;
    pending = new Payload(connection.channel().alloc(), BUFFERS_PER_FLUSH);
    lastSent = connection.channel().newSucceededFuture();
    call = connection.start(request, response, ByteBuf::release, () -> {});
  }

  /** Returns how many bytes were written so far. */
  public long written() {
    return written;
  }

  @Override
  public void write(int value) {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    written += length;
    for (int end = offset + length; offset < end; ) {
      offset += pending.add(bytes, offset, end - offset);
      if (pending.isFull()) {
        sendPending();
      }
    }
  }

  /**
   * Sends a range of a file without a copy on the heap. Only the file throws checked exceptions.
   */
  public void write(FileChannel file, long position, int length) throws IOException {
    written += length;
    for (long end = position + length; position < end; ) {
      position += pending.add(file, position, (int) (end - position));
      if (pending.isFull()) {
        sendPending();
      }
    }
  }

  /** Ends the upload of a block of this length, and returns the server's response. */
  public Response finish(long length) {
    sendPending();
    UploadEnd.Builder end = UploadEnd.newBuilder().setLength(length);
    connection.send(Packet.Type.UPLOAD_END, call, end.setChecksum((int) crc.getValue()).build());
    return ClientConnection.await(response, connection.server(), timeout);
  }

  private void sendPending() {
    try {
      if (!lastSent.await(timeout.toMillis())) {
        throw ClientConnection.timedOut(connection.server(), timeout);
      }
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    }
    if (response.isDone()) {
      ClientConnection.await(response, connection.server(), timeout);
      throw new IllegalStateException("The upload has ended");
    }
    lastSent = pending.writeTo(connection.channel(), call, crc);
    connection.channel().flush();
    pending.close();
  }

  @Override
  public void close() {
    pending.close();
    response.cancel(false);
  }
}
