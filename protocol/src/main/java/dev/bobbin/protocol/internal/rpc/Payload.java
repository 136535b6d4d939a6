package dev.bobbin.protocol.internal.rpc;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import java.io.EOFException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;

/** Bytes to upload, in pooled buffers. They can be sent repeatedly until this is closed. */
public final class Payload implements AutoCloseable {
  private static final int BYTES_PER_BUFFER = Transport.BUFFER_BYTES - Packet.HEADER_BYTES;

  private final ByteBufAllocator allocator;
  private final int capacity;
  private final List<ByteBuf> buffers = new ArrayList<>();
  private int size;

  Payload(ByteBufAllocator allocator, int maxBuffers) {
    this.allocator = allocator;
    capacity = maxBuffers * BYTES_PER_BUFFER;
  }

  public int size() {
    return size;
  }

  public boolean isFull() {
    return size == capacity;
  }

  /** Appends as many of the bytes as fit, and returns how many. */
  public int add(byte[] bytes, int offset, int length) {
    int taken = Math.min(length, capacity - size);
    for (int end = offset + taken; offset < end; ) {
      ByteBuf last = bufferWithRoom();
      int count = Math.min(end - offset, last.writableBytes());
      last.writeBytes(bytes, offset, count);
      offset += count;
      size += count;
    }
    return taken;
  }

  /** Appends at least one byte of a file's range, and returns how many. It must not be full. */
  int add(FileChannel file, long position, int length) throws IOException {
    ByteBuf last = bufferWithRoom();
    int read = last.writeBytes(file, position, Math.min(length, last.writableBytes()));
    if (read < 0) {
      throw new EOFException("A file ends at byte " + position);
    }
    size += read;
    return read;
  }

  private ByteBuf bufferWithRoom() {
    if (size == buffers.size() * BYTES_PER_BUFFER) {
      buffers.add(Packet.startData(allocator, Transport.BUFFER_BYTES));
    }
    return buffers.get(buffers.size() - 1);
  }

  /** Adds the bytes to a checksum, and queues them on the connection without a flush. */
  ChannelFuture writeTo(Channel channel, int call, CRC32C crc) {
    ChannelFuture last = channel.newSucceededFuture();
    for (ByteBuf buffer : buffers) {
      crc.update(buffer.nioBuffer(Packet.HEADER_BYTES, buffer.writerIndex() - Packet.HEADER_BYTES));
      ByteBuf packet = Packet.finishData(buffer, call, 0).retainedDuplicate();
      last = channel.write(packet).addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
    }
    return last;
  }

  /** Releases the buffers. The payload can then be filled again. */
  @Override
  public void close() {
    buffers.forEach(ByteBuf::release);
    buffers.clear();
    size = 0;
  }
}
