package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The bytes that a client sends for one call, for one writing thread. A write blocks while the
 * server is behind. Closing without {@link #finish} makes the server drop what it got.
 */
public final class Upload extends OutputStream {
  private static final int MAX_UNSENT_BUFFERS = 8;

  /** Each flush wakes three threads on the way to the disk. */
  private static final int BUFFERS_PER_FLUSH = 4;

  private final ClientConnection connection;
  private final Duration timeout;
  private final int call;
  private final CompletableFuture<Response> response = new CompletableFuture<>();
  private final Queue<ChannelFuture> unsent = new ArrayDeque<>();
  private @Nullable ByteBuf buffer;
  private long written;
  private long buffers;
  private final CRC32C crc = new CRC32C();

  Upload(ClientConnection connection, Request request, Duration timeout) {
    this.connection = connection;
    this.timeout = timeout;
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
    crc.update(bytes, offset, length);
    while (length > 0) {
      if (buffer == null) {
        buffer = Packet.startData(connection.channel().alloc(), Transport.BUFFER_BYTES);
      }
      int count = Math.min(length, buffer.writableBytes());
      buffer.writeBytes(bytes, offset, count);
      offset += count;
      length -= count;
      if (!buffer.isWritable()) {
        sendBuffer();
      }
    }
  }

  /** Ends the upload of a block of this length, and returns the server's response. */
  public Response finish(long length) {
    sendBuffer();
    connection.send(
        Packet.Type.UPLOAD_END,
        call,
        UploadEnd.newBuilder().setLength(length).setChecksum((int) crc.getValue()).build());
    return ClientConnection.await(response, connection.server(), timeout);
  }

  private void sendBuffer() {
    if (response.isDone()) {
      ClientConnection.await(response, connection.server(), timeout);
      throw new IllegalStateException("The upload has ended");
    }
    if (buffer != null) {
      unsent.add(
          connection
              .channel()
              .write(Packet.finishData(buffer, call, 0))
              .addListener(ChannelFutureListener.CLOSE_ON_FAILURE));
      buffer = null;
      if (++buffers % BUFFERS_PER_FLUSH == 0) {
        connection.channel().flush();
      }
    }
    try {
      if (unsent.size() > MAX_UNSENT_BUFFERS && !unsent.remove().await(timeout.toMillis())) {
        throw ClientConnection.silence(connection.server(), timeout);
      }
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    }
  }

  @Override
  public void close() {
    if (buffer != null) {
      buffer.release();
      buffer = null;
    }
    response.cancel(false);
    // A call that the server ended sends nothing more, which would leave its last buffers queued.
    connection.channel().flush();
  }
}
