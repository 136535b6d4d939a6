package dev.bobbin.protocol.internal.format;

import dev.bobbin.protocol.internal.StatusException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Computes and verifies the CRC32C at the end of a header, an index page or a message. */
public final class Checksums {
  public static final int BYTES = Integer.BYTES;

  private Checksums() {}

  public static int of(byte[] bytes, int offset, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, offset, length);
    return (int) crc.getValue();
  }

  /** Returns a cheap hash of a wire header's numbers, for which a CRC's set-up costs too much. */
  public static int ofNumbers(long first, long second, long third) {
    return (int) (mix(mix(mix(first) + second) + third) >>> 32);
  }

  private static long mix(long value) {
    long mixed = (value + 1) * 0x9e3779b97f4a7c15L;
    return (mixed ^ (mixed >>> 32)) * 0xd6e8feb86659fd93L;
  }

  /** Appends the checksum of all that was put into a heap buffer, and flips it. */
  public static ByteBuffer seal(ByteBuffer buffer) {
    return buffer.putInt(of(buffer.array(), buffer.arrayOffset(), buffer.position())).flip();
  }

  /** Checks a buffer that was {@link #seal sealed}, and cuts the checksum off. */
  public static ByteBuffer verify(ByteBuffer buffer, Object resource) {
    int length = buffer.limit() - BYTES;
    if (length < 0) {
      throw StatusException.corrupt(resource + " is cut short");
    }
    check(buffer.getInt(length), of(buffer.array(), buffer.arrayOffset(), length), resource);
    return buffer.limit(length);
  }

  public static void check(int recorded, int computed, Object resource) {
    if (recorded != computed) {
      throw StatusException.corrupt(
          "%s is damaged: its checksum is %08x, but %08x was recorded"
              .formatted(resource, computed, recorded));
    }
  }
}
