package dev.bobbin.protocol.internal.rpc;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.nio.ByteBuffer;
import java.util.List;

/** Cuts a connection's bytes into packets. Data is passed on as it arrives, without buffering. */
final class PacketDecoder extends ByteToMessageDecoder {
  /** The largest message that a peer may send before it has authenticated. */
  private static final int MAX_HANDSHAKE_BYTES = 1024;

  /** HANDSHAKE becomes AUTHENTICATED. A bad packet makes either FAILED, which drops all input. */
  private enum State {
    HANDSHAKE,
    AUTHENTICATED,
    FAILED
  }

  private State state = State.HANDSHAKE;
  private int maxMessageBytes = MAX_HANDSHAKE_BYTES;
  private int dataCall;
  private int dataLeft;

  void authenticated(int maxMessageBytes) {
    this.maxMessageBytes = maxMessageBytes;
    state = State.AUTHENTICATED;
  }

  /** Returns the memory that an unfinished message holds. */
  int partialMessageBytes() {
    return internalBuffer().capacity();
  }

  @Override
  protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
    if (state == State.FAILED) {
      in.skipBytes(in.readableBytes());
    } else if (dataLeft > 0) {
      out.add(new Packet.Data(dataCall, takeData(context, in)));
    } else if (in.readableBytes() >= Packet.HEADER_BYTES) {
      try {
        decodePacket(in, out);
      } catch (StatusException e) {
        state = State.FAILED;
        throw e;
      }
    }
  }

  private ByteBuf takeData(ChannelHandlerContext context, ByteBuf in) {
    int length = Math.min(dataLeft, in.readableBytes());
    dataLeft -= length;
    // Copy a small slice. It would pin a large buffer, which flow control does not count.
    return length < Math.min(in.capacity() / 4, Transport.BUFFER_BYTES / 2)
        ? context.alloc().directBuffer(length, length).writeBytes(in, length)
        : in.readRetainedSlice(length);
  }

  private void decodePacket(ByteBuf in, List<Object> out) {
    int start = in.readerIndex();
    int length = in.getInt(start);
    byte code = in.getByte(start + 4);
    int call = in.getInt(start + 5);
    if (in.getInt(start + 9) != Checksums.ofNumbers(length, code, call)) {
      throw StatusException.corrupt(
          "A packet was damaged on the wire, or the peer does not speak Bobbin's protocol");
    }
    Packet.Type type = Packet.Type.of(code);
    if (type == Packet.Type.DATA && state == State.AUTHENTICATED && length >= 0) {
      in.skipBytes(Packet.HEADER_BYTES);
      dataCall = call;
      dataLeft = length;
    } else if (type == Packet.Type.DATA || length < Checksums.BYTES || length > maxMessageBytes) {
      throw StatusException.invalid(
          "Refused a %s packet of %d bytes; messages are limited to %d"
              .formatted(type, length, maxMessageBytes));
    } else if (in.readableBytes() >= Packet.HEADER_BYTES + length) {
      byte[] packet = new byte[Packet.HEADER_BYTES + length];
      in.readBytes(packet);
      Checksums.verify(ByteBuffer.wrap(packet), "A message");
      ByteString payload =
          UnsafeByteOperations.unsafeWrap(packet, Packet.HEADER_BYTES, length - Checksums.BYTES);
      out.add(new Packet.Message(type, call, payload));
    }
  }
}
