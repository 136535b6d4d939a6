package dev.bobbin.codec;

/** The input of a {@link Codec}, which mirrors {@link Encoder}. Bobbin implements it. */
public interface Decoder {

  /** Reads what {@link Encoder#writeByte} wrote. */
  byte readByte();

  /** Reads what {@link Encoder#writeInt} wrote. */
  int readInt();

  /** Reads what {@link Encoder#writeLong} wrote. */
  long readLong();

  /** Reads what {@link Encoder#writeDouble} wrote. */
  double readDouble();

  /** Reads what {@link Encoder#writeSize} wrote. */
  int readSize();

  /** Reads exactly {@code length} bytes. */
  void readRaw(byte[] target, int offset, int length);

  /** Reads what {@link Encoder#writeBytes} wrote. */
  byte[] readBytes();

  /** Reads what {@link Encoder#writeString} wrote. */
  String readString();
}
