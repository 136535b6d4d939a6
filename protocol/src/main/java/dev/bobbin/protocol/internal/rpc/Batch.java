package dev.bobbin.protocol.internal.rpc;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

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
  /** The most bytes that one step sends before other calls get the worker. */
  static final int MAX_BYTES = 2 << 20;

  /** Bytes sent without a copy take no memory, so their weight is divided by this. */
  private static final int UNCOPIED_DISCOUNT = 8;

  /** The least that an uncopied range counts for, which limits how many files are held open. */
  private static final int MIN_RANGE_FOOTPRINT = 16 << 10;

  /** Spare room, so that the last header of a batch fits in its buffer. */
  private static final int SLACK_BYTES = 64;

  private static final long TIME_SLICE_NANOS = MILLISECONDS.toNanos(10);

  private final ByteBufAllocator allocator;
  private final boolean framed;
  private final int call;
  private final int limit;
  private final int maxWeight;
  private final boolean zeroCopy;
  private final long started = System.nanoTime();
  private final List<ReferenceCounted> packets = new ArrayList<>();
  private @Nullable ByteBuf open;
  private int size;
  private int weight;
  private long footprint;
  private int blocks;

  /**
   * Starts an empty batch.
   *
   * @param framed false to leave out the headers of Bobbin's data packets
   * @param limit the most bytes that it may send
   * @param share the most memory that it may take
   * @param zeroCopy false where the bytes have to be encrypted
   */
  Batch(
      ByteBufAllocator allocator,
      boolean framed,
      int call,
      int limit,
      int share,
      boolean zeroCopy) {
    this.allocator = allocator;
    this.framed = framed;
    this.call = call;
    this.limit = limit;
    this.zeroCopy = zeroCopy;
    maxWeight = Math.min(share, MAX_BYTES / UNCOPIED_DISCOUNT) - SLACK_BYTES;
  }

  /** Returns how many more bytes may be copied. A source may exceed it by a header or record. */
  public int room() {
    return Math.min(limit - size, maxWeight - weight);
  }

  /** Returns how many more bytes {@link #transfer} could take, which with encryption is none. */
  public int roomToTransfer() {
    return zeroCopy
        ? Math.min(limit - size, (maxWeight + SLACK_BYTES - weight) * UNCOPIED_DISCOUNT)
        : 0;
  }

  /** Counts the start of a block, for the server's metrics. */
  public void countBlock() {
    blocks++;
  }

  int blocks() {
    return blocks;
  }

  /** Returns whether this step has used up its time slice, as it may on a slow disk. */
  public boolean isOverdue() {
    return System.nanoTime() - started > TIME_SLICE_NANOS;
  }

  @Override
  public void write(int value) {
    buffer().writeByte(value);
    copied(1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    write(ByteBuffer.wrap(bytes, offset, length));
  }

  /** Copies, and consumes, what remains of the buffer. */
  public void write(ByteBuffer bytes) {
    int end = bytes.limit();
    copied(bytes.remaining());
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
      copied(read);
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

  /** Sends and consumes as much of an immutable direct buffer as fits, without a copy. */
  void share(ByteBuffer bytes) {
    int count = Math.min(Math.max(room(), roomToTransfer()), bytes.remaining());
    append(Unpooled.wrappedBuffer(bytes.slice(bytes.position(), count)), count);
    bytes.position(bytes.position() + count);
  }

  private void copied(int bytes) {
    size += bytes;
    weight += bytes;
  }

  private void append(ReferenceCounted bytes, int length) {
    if (open == null && framed) {
      open = Packet.startData(allocator, Packet.HEADER_BYTES);
    }
    seal(length);
    packets.add(bytes);
    size += length;
    weight += length / UNCOPIED_DISCOUNT;
    footprint += Math.max(MIN_RANGE_FOOTPRINT, zeroCopy ? length / UNCOPIED_DISCOUNT : length);
  }

  private ByteBuf buffer() {
    if (open == null || !open.isWritable()) {
      // A range is usually followed by just a header and another range, so start small there.
      int capacity =
          open == null && !packets.isEmpty()
              ? ServerUsage.MIN_SHARE_BYTES
              : Math.min(Transport.BUFFER_BYTES, maxWeight + SLACK_BYTES);
      seal(0);
      open =
          framed
              ? Packet.startData(allocator, capacity)
              : allocator.directBuffer(capacity, capacity);
      footprint += capacity;
    }
    return open;
  }

  private void seal(int following) {
    if (open != null) {
      packets.add(framed ? Packet.finishData(open, call, following) : open);
      open = null;
    }
  }

  int size() {
    return size;
  }

  /** Returns the bytes that count against the server's buffer limit. */
  long footprint() {
    return footprint;
  }

  /** Hands over the packets, which the caller must write in order or release. */
  List<ReferenceCounted> packets() {
    seal(0);
    return packets;
  }
}
