package dev.bobbin.service.internal.front.spark.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.List;

/** Writes the fields of a message. */
public final class Message {
  private final ByteBuf out = Unpooled.buffer(64);

  public Message putByte(int value) {
    out.writeByte(value);
    return this;
  }

  public Message putInt(int value) {
    out.writeInt(value);
    return this;
  }

  public Message putLong(long value) {
    out.writeLong(value);
    return this;
  }

  /** Adds bytes with no count before them. */
  public Message putRaw(byte[] bytes) {
    out.writeBytes(bytes);
    return this;
  }

  public Message putBytes(byte[] bytes) {
    return putInt(bytes.length).putRaw(bytes);
  }

  public Message putString(String text) {
    return putBytes(text.getBytes(UTF_8));
  }

  public Message putStrings(List<String> texts) {
    putInt(texts.size());
    texts.forEach(this::putString);
    return this;
  }

  public byte[] toBytes() {
    return ByteBufUtil.getBytes(out);
  }
}
