package dev.bobbin.executor.internal.io;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.bobbin.block.StorageException;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.format.Varints;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Writes numbers, bytes and strings to an array that grows to a limit or drains to a stream. */
public abstract class ByteWriter {
  public static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  private final int maxBytes;
  private final @Nullable OutputStream overflow;
  private byte[] array;
  private int size;

  protected ByteWriter(int maxRecordBytes) {
    maxBytes = maxRecordBytes;
    overflow = null;
    array = new byte[Math.min(256, maxRecordBytes)];
  }

  protected ByteWriter(OutputStream out) {
    maxBytes = 8 << 10;
    overflow = out;
    array = new byte[maxBytes];
  }

  /** Returns a string's UTF-8, refusing what {@link String#getBytes} would turn into '?'. */
  public static byte[] utf8(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i))) {
        if (!Character.isSupplementaryCodePoint(text.codePointAt(i))) {
          throw new IllegalArgumentException(
              "A string holds half a surrogate pair at index "
                  + i
                  + ", which UTF-8 cannot express");
        }
        i++;
      }
    }
    return text.getBytes(UTF_8);
  }

  public static StorageException recordTooLarge(String what, int maxRecordBytes) {
    return new StorageException(
        "%s is larger than the limit of %,d bytes. The limit grows with the memory per core: raise --executor-memory, or lower --executor-cores."
            .formatted(what, maxRecordBytes),
        null);
  }

  public byte[] array() {
    return array;
  }

  public int size() {
    return size;
  }

  /** Discards the contents, and keeps {@code reserved} bytes at the front for the caller. */
  protected final void truncate(int reserved) {
    size = reserved;
  }

  public void flush() {
    Io.run(() -> requireNonNull(overflow).write(array, 0, size));
    size = 0;
  }

  public final void writeByte(int value) {
    require(1);
    array[size++] = (byte) value;
  }

  public final void writeInt(int value) {
    require(Integer.BYTES);
    INTS.set(array, size, value);
    size += Integer.BYTES;
  }

  public final void writeLong(long value) {
    require(Long.BYTES);
    LONGS.set(array, size, value);
    size += Long.BYTES;
  }

  public final void writeDouble(double value) {
    writeLong(Double.doubleToRawLongBits(value));
  }

  public final void writeSize(int value) {
    if (value < 0) {
      throw new IllegalArgumentException("A size cannot be " + value);
    }
    require(Varints.size(value));
    size = Varints.write(value, array, size);
  }

  public final void writeRaw(byte[] bytes, int offset, int length) {
    OutputStream out = overflow;
    if (out != null && length > maxBytes) {
      flush();
      Io.run(() -> out.write(bytes, offset, length));
      return;
    }
    require(length);
    System.arraycopy(bytes, offset, array, size, length);
    size += length;
  }

  public final void writeBytes(byte[] bytes) {
    writeSize(bytes.length);
    writeRaw(bytes, 0, bytes.length);
  }

  public final void writeString(String text) {
    int length = text.length();
    if (length <= Byte.MAX_VALUE && length < array.length - size && copyAscii(text, size + 1)) {
      array[size] = (byte) length;
      size += 1 + length;
    } else {
      writeBytes(utf8(text));
    }
  }

  /** Writes a string and a 0. Returns false and writes nothing if it needs escapes or more room. */
  public final boolean writePlainThenZero(String text) {
    if (text.length() >= array.length - size || !copyAscii(text, size)) {
      return false;
    }
    size += text.length();
    array[size++] = 0;
    return true;
  }

  /** Copies a string's low bytes, and returns whether it is all ASCII other than 0 and 1. */
  private boolean copyAscii(String text, int offset) {
    byte[] target = array;
    int all = 0;
    for (int i = 0; i < text.length(); i++) {
      char next = text.charAt(i);
      target[offset + i] = (byte) next;
      all |= next | (next - 2);
    }
    return all >>> 7 == 0;
  }

  private void require(int bytes) {
    if (bytes > array.length - size) {
      makeRoom(bytes);
    }
  }

  private void makeRoom(int bytes) {
    long needed = (long) size + bytes;
    if (overflow != null) {
      flush();
    } else if (needed > maxBytes) {
      throw recordTooLarge("A record", maxBytes);
    } else {
      array = Arrays.copyOf(array, (int) Math.min(maxBytes, needed + needed / 2));
    }
  }
}
