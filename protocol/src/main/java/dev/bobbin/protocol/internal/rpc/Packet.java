package dev.bobbin.protocol.internal.rpc;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import java.nio.ByteBuffer;

/**
 * The unit that a connection carries: {@code i32 length, u8 type, i32 call, i32 check of these},
 * then that many bytes. A message is Protobuf followed by a CRC32C of the packet so far; data is
 * block bytes as they are.
 */
sealed interface Packet {
  int HEADER_BYTES = 13;

  /** The call id of handshake messages. */
  int NO_CALL = 0;

  int call();

  /** The types of packet. Their codes are part of the wire protocol. */
  enum Type {
    HELLO(1),
    CHALLENGE(2),
    PROOF(3),
    WELCOME(4),
    REFUSAL(5),
    REQUEST(6),
    RESPONSE(7),
    DATA(8),
    UPLOAD_END(9),
    CREDIT(10),
    CANCEL(11);

    private static final Type[] ALL = values();
    private final int code;

    Type(int code) {
      this.code = code;
    }

    static Type of(int code) {
      for (Type type : ALL) {
        if (type.code == code) {
          return type;
        }
      }
      throw StatusException.invalid("There is no packet type " + code);
    }
  }

  record Message(Type type, int call, ByteString payload) implements Packet {
    StatusException unexpected() {
      return StatusException.invalid("Unexpected " + type + " message");
    }

    ByteString payloadOf(Type expected) {
      if (type != expected) {
        throw unexpected();
      }
      return payload;
    }
  }

  /** Some or all of a data packet. Whoever takes it releases the bytes. */
  record Data(int call, ByteBuf bytes) implements Packet {}

  static ByteBuf encode(Type type, int call, MessageLite message) {
    int size = message.getSerializedSize();
    ByteBuffer packet = ByteBuffer.allocate(HEADER_BYTES + size + Checksums.BYTES);
    packet
        .putInt(size + Checksums.BYTES)
        .put((byte) type.code)
        .putInt(call)
        .putInt(Checksums.ofNumbers(size + Checksums.BYTES, type.code, call))
        .put(message.toByteArray());
    return Unpooled.wrappedBuffer(Checksums.seal(packet));
  }

  /** Returns a pooled buffer to fill with data, with room left for the header. */
  static ByteBuf startData(ByteBufAllocator allocator, int capacity) {
    return allocator.directBuffer(capacity, capacity).writerIndex(HEADER_BYTES);
  }

  /** Fills in the header, for the data in the buffer and {@code following} bytes sent after it. */
  static ByteBuf finishData(ByteBuf buffer, int call, int following) {
    int length = buffer.writerIndex() - HEADER_BYTES + following;
    return buffer
        .setInt(0, length)
        .setByte(4, Type.DATA.code)
        .setInt(5, call)
        .setInt(9, Checksums.ofNumbers(length, Type.DATA.code, call));
  }

  /** Sends a message, and closes the connection if the write fails. */
  @SuppressWarnings("FutureReturnValueIgnored")
  static void send(Channel channel, Type type, int call, MessageLite message) {
    channel
        .writeAndFlush(encode(type, call, message))
        .addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
  }
}
