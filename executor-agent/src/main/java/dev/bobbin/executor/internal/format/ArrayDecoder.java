package dev.bobbin.executor.internal.format;

import static java.util.Objects.requireNonNull;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Decoder;
import dev.bobbin.executor.internal.io.ByteReader;
import java.io.InputStream;

/** The {@link Decoder} that reads what an {@link ArrayEncoder} wrote. */
public final class ArrayDecoder extends ByteReader implements Decoder {
  /** Creates a decoder for one record at a time. */
  public ArrayDecoder() {
    super(null);
  }

  /** Creates a decoder for a value of any size. */
  public ArrayDecoder(InputStream in) {
    super(in);
  }

  /** Decodes a value that fills the range. */
  public <T> T decode(Codec<T> codec, byte[] bytes, int start, int end) {
    wrap(bytes, start, end);
    return decodeAll(codec);
  }

  /** Decodes a value that fills the rest of the input. */
  public <T> T decodeAll(Codec<T> codec) {
    T value = requireNonNull(codec.decode(this), "A codec returned null");
    requireEnd();
    return value;
  }
}
