package dev.bobbin.executor.internal.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.bobbin.codec.Encoder;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.format.Varints;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Encodes into an array, which either grows up to a limit or is emptied into a stream when full.
 */
public final class ArrayEncoder implements Encoder {
  static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

  private final int maxBytes;
  private final @Nullable OutputStream overflow;
  private byte[] array;
  private int size;

  /** For one record at a time. */
  public ArrayEncoder(int maxRecordBytes) {
    maxBytes = maxRecordBytes;
    overflow = null;
    array = new byte[Math.min(256, maxRecordBytes)];
  }

  /** For a value of any size. Call {@link #flush} after it. */
  public ArrayEncoder(OutputStream out) {
    maxBytes = 8 << 10;
    overflow = out;
    array = new byte[maxBytes];
  }

  /** Returns a string's UTF-8, refusing what {@link String#getBytes} would turn into '?'. */
  static byte[] utf8(String text) {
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

  public byte[] array() {
    return array;
  }

  public int size() {
    return size;
  }

  /** Starts anew, leaving {@code reserved} bytes at the front for the caller. */
  public ArrayEncoder reset(int reserved) {
    size = reserved;
    return this;
  }

  public void flush() {
    Io.run(() -> requireNonNull(overflow).write(array, 0, size));
    size = 0;
  }

  @Override
  public void writeByte(int value) {
    require(1);
    array[size++] = (byte) value;
  }

  @Override
  public void writeInt(int value) {
    require(Integer.BYTES);
    INTS.set(array, size, value);
    size += Integer.BYTES;
  }

  @Override
  public void writeLong(long value) {
    require(Long.BYTES);
    LONGS.set(array, size, value);
    size += Long.BYTES;
  }

  @Override
  public void writeDouble(double value) {
    writeLong(Double.doubleToRawLongBits(value));
  }

  @Override
  public void writeSize(int value) {
    if (value < 0) {
      throw new IllegalArgumentException("A size cannot be " + value);
    }
    require(Varints.size(value));
    size = Varints.write(value, array, size);
  }

  @Override
  public void writeRaw(byte[] bytes, int offset, int length) {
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

  @Override
  public void writeBytes(byte[] bytes) {
    writeSize(bytes.length);
    writeRaw(bytes, 0, bytes.length);
  }

  @Override
  public void writeString(String text) {
    int length = text.length();
    if (length <= Byte.MAX_VALUE && length < array.length - size && copyAscii(text, size + 1)) {
      array[size] = (byte) length;
      size += 1 + length;
    } else {
      writeBytes(utf8(text));
    }
  }

  /** Writes a string and a zero, if there is room and it needs no escapes; else writes nothing. */
  boolean writePlainThenZero(String text) {
    if (text.length() >= array.length - size || !copyAscii(text, size)) {
      return false;
    }
    size += text.length();
    array[size++] = 0;
    return true;
  }

  /**
   * Copies a string to where there is room for it, and returns whether it was ASCII without a 0 or
   * a 1.
   */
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
      throw Encoding.recordTooLarge("A record", maxBytes);
    } else {
      array = Arrays.copyOf(array, (int) Math.min(maxBytes, needed + needed / 2));
    }
  }
}
