package dev.bobbin.codec;

import java.io.Serializable;

/**
 * Converts values to bytes and back. A codec must be stateless, because it is shared between
 * threads and serialized with tasks. Values are never null.
 */
public interface Codec<T> extends Serializable {

  /** Writes a value. */
  void encode(T value, Encoder out);

  /** Reads exactly the bytes that {@link #encode} wrote. */
  T decode(Decoder in);

  /**
   * Returns the codec to use when values are shuffle keys; by default, this one.
   *
   * <p>Keys are partitioned, grouped and sorted by their bytes alone. So equal keys must encode
   * equally, and a sorted read gives the order of the bytes, compared as unsigned numbers.
   */
  default Codec<T> forKeys() {
    return this;
  }
}
