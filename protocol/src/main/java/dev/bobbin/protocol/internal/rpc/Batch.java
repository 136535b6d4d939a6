package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.StatusException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.DefaultFileRegion;
import io.netty.channel.FileRegion;
import io.netty.util.ReferenceCounted;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The next bytes of a download. Small pieces are packed into pooled buffers as they are added. */
public final class Batch extends OutputStream {
  /** The most that one step sends, before other calls get the worker. */
  static final int MAX_BYTES = 2 << 20;

  /** Bytes that are not copied take no memory, and weigh this many times less. */
  private static final int UNCOPIED_DISCOUNT = 8;

  private final ByteBufAllocator allocator;
  private final int call;
  private final int limit;
  private final List<ReferenceCounted> packets = new ArrayList<>();
  private @Nullable ByteBuf open;
  private int size;
  private int uncopied;

  Batch(ByteBufAllocator allocator, int call, int limit) {
    this.allocator = allocator;
    this.call = call;
    this.limit = limit;
  }

  /** Returns how many more bytes are wanted. A source may pass that by a header or a record. */
  public int room() {
    return Math.min(limit - size, MAX_BYTES - weight() * UNCOPIED_DISCOUNT);
  }

  @Override
  public void write(int value) {
    buffer().writeByte(value);
    size++;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    write(ByteBuffer.wrap(bytes, offset, length));
  }

  /** Copies, and consumes, what remains of the buffer. */
  public void write(ByteBuffer bytes) {
    int end = bytes.limit();
    size += bytes.remaining();
    while (bytes.position() < end) {
      ByteBuf buffer = buffer();
      buffer.writeBytes(bytes.limit(Math.min(end, bytes.position() + buffer.writableBytes())));
      bytes.limit(end);
    }
  }

  /** Reads a range of a file straight into the pooled buffers. */
  public void read(FileChannel file, long position, int length) throws IOException {
    long end = position + length;
    while (position < end) {
      ByteBuf buffer = buffer();
      int read =
          buffer.writeBytes(file, position, (int) Math.min(end - position, buffer.writableBytes()));
      if (read < 0) {
        throw StatusException.corrupt("A file ends at byte " + position + ", before byte " + end);
      }
      position += read;
      size += read;
    }
  }

  /** Sends a range of a file by {@code sendfile}; {@code done} runs when it is sent or dropped. */
  public void transfer(FileChannel file, long position, int length, Runnable done) {
    FileRegion region =
        new DefaultFileRegion(file, position, length) {
          @Override
          protected void deallocate() {
            done.run();
          }
        };
    append(region, length);
  }

  /** Sends part of a direct buffer that never changes, without a copy. */
  void share(ByteBuffer bytes) {
    append(Unpooled.wrappedBuffer(bytes), bytes.remaining());
  }

  private void append(ReferenceCounted bytes, int length) {
    ByteBuf header = open != null ? open : Packet.startData(allocator, Packet.HEADER_BYTES);
    open = null;
    packets.add(Packet.finishData(header, call, length));
    packets.add(bytes);
    size += length;
    uncopied += length;
  }

  private ByteBuf buffer() {
    if (open == null || !open.isWritable()) {
      seal();
      open = Packet.startData(allocator, Transport.BUFFER_BYTES);
    }
    return open;
  }

  private void seal() {
    if (open != null) {
      packets.add(Packet.finishData(open, call, 0));
      open = null;
    }
  }

  int size() {
    return size;
  }

  /** Returns what counts against the bound on unsent bytes. */
  int weight() {
    return size - uncopied + uncopied / UNCOPIED_DISCOUNT;
  }

  /** Hands over the packets, which the caller must write in order or release. */
  List<ReferenceCounted> packets() {
    seal();
    return packets;
  }
}
