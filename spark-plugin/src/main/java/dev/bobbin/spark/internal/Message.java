package dev.bobbin.spark.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/** Writes the fields of a call. Numbers are big-endian, and text follows its length. */
public final class Message {
  private ByteBuffer out = ByteBuffer.allocate(128);

  Message(int kind) {
    out.put((byte) kind);
  }

  public Message putInt(int value) {
    roomFor(Integer.BYTES).putInt(value);
    return this;
  }

  public Message putLong(long value) {
    roomFor(Long.BYTES).putLong(value);
    return this;
  }

  public Message putString(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    putInt(bytes.length).roomFor(bytes.length).put(bytes);
    return this;
  }

  private ByteBuffer roomFor(int bytes) {
    if (out.remaining() < bytes) {
      out = ByteBuffer.allocate(2 * out.capacity() + bytes).put(out.flip());
    }
    return out;
  }

  ByteBuffer finish() {
    return out.flip();
  }
}
