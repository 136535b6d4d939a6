package dev.bobbin.codec;

/** The output of a {@link Codec}. Numbers are big-endian. Bobbin implements it. */
public interface Encoder {

  /** Writes the low eight bits. */
  void writeByte(int value);

  /** Writes four bytes. */
  void writeInt(int value);

  /** Writes eight bytes. */
  void writeLong(long value);

  /** Writes eight bytes. */
  void writeDouble(double value);

  /** Writes a count or a length, which is not negative, in one to five bytes. */
  void writeSize(int size);

  /** Writes bytes as they are, without their length. */
  void writeRaw(byte[] bytes, int offset, int length);

  /** Writes bytes with their length. */
  void writeBytes(byte[] bytes);

  /**
   * Writes a string as UTF-8, with its length.
   *
   * @throws IllegalArgumentException if it holds half a surrogate pair, which UTF-8 cannot express
   */
  void writeString(String text);
}
