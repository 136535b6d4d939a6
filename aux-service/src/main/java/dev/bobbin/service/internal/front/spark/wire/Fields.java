package dev.bobbin.service.internal.front.spark.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.StatusException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/** Reads the fields of a message. Every count is checked against the bytes that are left. */
public final class Fields {
  private final ByteBuffer in;

  public Fields(ByteBuffer in) {
    this.in = in;
  }

  /** Returns a second reader that starts here. */
  public Fields copy() {
    return new Fields(in.duplicate());
  }

  public int remaining() {
    return in.remaining();
  }

  public int readByte() {
    return Byte.toUnsignedInt(next(1).get());
  }

  public int readInt() {
    return next(Integer.BYTES).getInt();
  }

  public long readLong() {
    return next(Long.BYTES).getLong();
  }

  /** Reads the length of an array whose items have at least this size. */
  public int readCount(int itemBytes) {
    int count = readInt();
    next((long) count * itemBytes);
    return count;
  }

  public byte[] readBytes() {
    byte[] bytes = new byte[readCount(1)];
    in.get(bytes);
    return bytes;
  }

  public String readString() {
    return new String(readBytes(), UTF_8);
  }

  /** Reads an array that may have no more items than this. */
  public List<String> readStrings(int limit) {
    int count = readCount(Integer.BYTES);
    if (count > limit) {
      throw StatusException.invalid(
          "A message lists " + count + " names, and the limit is " + limit);
    }
    return Stream.generate(this::readString).limit(count).toList();
  }

  public void skip(long bytes) {
    next(bytes).position(in.position() + (int) bytes);
  }

  /** Checks that the message ends here. */
  public void finish() {
    if (in.hasRemaining()) {
      throw StatusException.invalid("A message has " + in.remaining() + " bytes too many");
    }
  }

  private ByteBuffer next(long bytes) {
    if (bytes < 0 || bytes > in.remaining()) {
      throw StatusException.invalid(
          "A message has " + in.remaining() + " bytes where " + bytes + " should be");
    }
    return in;
  }
}
