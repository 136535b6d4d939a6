package dev.bobbin.executor.internal.io;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.block.StorageException;
import dev.bobbin.protocol.internal.Io;
import java.io.InputStream;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reads what a {@link ByteWriter} wrote, from a range of an array or from a buffered stream. */
public abstract class ByteReader {
  private final @Nullable InputStream source;
  private byte[] array;
  private int position;
  private int end;

  protected ByteReader(@Nullable InputStream source) {
    this.source = source;
    array = new byte[source == null ? 0 : 8 << 10];
  }

  /** Makes a range of an array the input. */
  protected final void wrap(byte[] bytes, int start, int end) {
    this.array = bytes;
    this.position = start;
    this.end = end;
  }

  /** Fails unless all the input has been read. */
  protected final void requireEnd() {
    if (position < end || refill()) {
      throw mismatch("fewer");
    }
  }

  public final byte readByte() {
    require(1);
    return array[position++];
  }

  public final int readInt() {
    require(Integer.BYTES);
    position += Integer.BYTES;
    return (int) ByteWriter.INTS.get(array, position - Integer.BYTES);
  }

  public final long readLong() {
    require(Long.BYTES);
    position += Long.BYTES;
    return (long) ByteWriter.LONGS.get(array, position - Long.BYTES);
  }

  public final double readDouble() {
    return Double.longBitsToDouble(readLong());
  }

  public final int readSize() {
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

  public final void readRaw(byte[] target, int offset, int length) {
    while (length > 0) {
      require(1);
      int count = Math.min(length, end - position);
      System.arraycopy(array, position, target, offset, count);
      position += count;
      offset += count;
      length -= count;
    }
  }

  public final byte[] readBytes() {
    return readArray(readSize());
  }

  public final String readString() {
    int length = readSize();
    if (length > end - position) {
      return new String(readArray(length), UTF_8);
    }
    position += length;
    return new String(array, position - length, length, UTF_8);
  }

  /**
   * Reads bytes up to a terminating 0, and skips that. Returns null and reads nothing if a 1 comes
   * first or the terminator is not in the buffer.
   */
  public final byte @Nullable [] readPlainUntilZero() {
    int stop = indexOfZeroOrOne(array, position, end);
    if (stop == end || array[stop] != 0) {
      return null;
    }
    byte[] bytes = Arrays.copyOfRange(array, position, stop);
    position = stop + 1;
    return bytes;
  }

  /** Returns the index of the first byte that is 0 or 1, or {@code end}. */
  public static int indexOfZeroOrOne(byte[] bytes, int start, int end) {
    int index = start;
    // Test eight bytes at once: with its low bit cleared, a byte is zero only if it was 0 or 1.
    for (; index + Long.BYTES <= end; index += Long.BYTES) {
      long word = (long) ByteWriter.LONGS.get(bytes, index) & 0xfefefefefefefefeL;
      if (((word - 0x0101010101010101L) & ~word & 0x8080808080808080L) != 0) {
        break;
      }
    }
    while (index < end && (bytes[index] & 0xfe) != 0) {
      index++;
    }
    return index;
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
