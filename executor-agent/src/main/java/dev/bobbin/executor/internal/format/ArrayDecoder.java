package dev.bobbin.executor.internal.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.bobbin.block.StorageException;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Decoder;
import dev.bobbin.protocol.internal.Io;
import java.io.InputStream;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Decodes from a range of an array, or from a stream by way of a small one. */
public final class ArrayDecoder implements Decoder {
  private final @Nullable InputStream source;
  private byte[] array;
  private int position;
  private int end;

  /** For one record at a time. */
  public ArrayDecoder() {
    source = null;
    array = new byte[0];
  }

  /** For a value of any size. */
  public ArrayDecoder(InputStream in) {
    source = in;
    array = new byte[8 << 10];
  }

  /** Decodes a value that fills the range. */
  public <T> T decode(Codec<T> codec, byte[] bytes, int start, int end) {
    this.array = bytes;
    this.position = start;
    this.end = end;
    return decodeAll(codec);
  }

  /** Decodes a value that fills the rest of the input. */
  public <T> T decodeAll(Codec<T> codec) {
    T value = requireNonNull(codec.decode(this), "A codec returned null");
    if (position < end || refill()) {
      throw mismatch("fewer");
    }
    return value;
  }

  @Override
  public byte readByte() {
    require(1);
    return array[position++];
  }

  @Override
  public int readInt() {
    require(Integer.BYTES);
    position += Integer.BYTES;
    return (int) ArrayEncoder.INTS.get(array, position - Integer.BYTES);
  }

  @Override
  public long readLong() {
    require(Long.BYTES);
    position += Long.BYTES;
    return (long) ArrayEncoder.LONGS.get(array, position - Long.BYTES);
  }

  @Override
  public double readDouble() {
    return Double.longBitsToDouble(readLong());
  }

  @Override
  public int readSize() {
    long size = 0;
    for (int shift = 0; shift < Integer.SIZE; shift += 7) {
      byte next = readByte();
      size |= (next & 0x7fL) << shift;
      if (next >= 0 && size <= Integer.MAX_VALUE) {
        return (int) size;
      }
    }
    throw mismatch("other");
  }

  @Override
  public void readRaw(byte[] target, int offset, int length) {
    while (length > 0) {
      require(1);
      int count = Math.min(length, end - position);
      System.arraycopy(array, position, target, offset, count);
      position += count;
      offset += count;
      length -= count;
    }
  }

  @Override
  public byte[] readBytes() {
    return readArray(readSize());
  }

  @Override
  public String readString() {
    int length = readSize();
    if (length > end - position) {
      return new String(readArray(length), UTF_8);
    }
    position += length;
    return new String(array, position - length, length, UTF_8);
  }

  /**
   * Reads up to and past the next byte that is 0 or 1, if it is at hand and is 0; else reads
   * nothing.
   */
  byte @Nullable [] readPlainUntilZero() {
    int stop = TerminatedBytes.nextSpecial(array, position, end);
    if (stop == end || array[stop] != 0) {
      return null;
    }
    byte[] bytes = Arrays.copyOfRange(array, position, stop);
    position = stop + 1;
    return bytes;
  }

  private byte[] readArray(int length) {
    if (source == null && length > end - position) {
      throw mismatch("more");
    }
    byte[] bytes = new byte[length];
    readRaw(bytes, 0, length);
    return bytes;
  }

  private void require(int bytes) {
    while (end - position < bytes) {
      if (!refill()) {
        throw mismatch("more");
      }
    }
  }

  private boolean refill() {
    InputStream in = source;
    if (in == null) {
      return false;
    }
    System.arraycopy(array, position, array, 0, end - position);
    end -= position;
    position = 0;
    int read = Io.call(() -> in.read(array, end, array.length - end));
    end += Math.max(0, read);
    return read > 0;
  }

  private static StorageException mismatch(String how) {
    return new StorageException(
        "A codec read "
            + how
            + " bytes than were written. Either its decode does not mirror its encode, or the data was written with another codec.",
        null);
  }
}
