package dev.bobbin.executor.internal.format;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import dev.bobbin.executor.internal.io.ByteWriter;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.settings.Compression;
import dev.bobbin.protocol.internal.wire.Status;
import java.util.HexFormat;
import java.util.zip.CRC32C;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;

/**
 * The layout of a frame: {@code u8 kind, u24 stored length, i32 plain length, i32 CRC32C}, then the
 * stored bytes. The checksum covers the fields before it and the stored bytes. The kind gives both
 * the version and the compression, and is never zero. Frames concatenate.
 */
final class Frame {
  static final int HEADER_BYTES = 12;
  static final int MAX_PLAIN_BYTES = 64 << 10;

  static final int PLAIN = 0xb0;
  private static final int LZ4 = 0xb1;
  private static final int ZSTD = 0xb2;

  private static final int CHECKSUM_OFFSET = 8;
  private static final int ZSTD_LEVEL = 1;

  /** Holds the LZ4 factory, so that its native library is unpacked only on first use. */
  private static final class Lz4 {
    static final LZ4Factory FACTORY = LZ4Factory.fastestInstance();
  }

  private Frame() {}

  /** Returns the largest size that a frame of this many plain bytes can have. */
  static int capacityFor(int plainBytes) {
    return HEADER_BYTES + plainBytes + plainBytes / 128 + 128;
  }

  /** Builds a frame at the start of {@code frame}, and returns its whole length. */
  static int build(byte[] plain, int length, Compression compression, byte[] frame, CRC32C crc) {
    int room = frame.length - HEADER_BYTES;
    int stored =
        switch (compression) {
          case NONE -> length;
          case LZ4 ->
              Lz4.FACTORY.fastCompressor().compress(plain, 0, length, frame, HEADER_BYTES, room);
          case ZSTD ->
              (int) Zstd.compressByteArray(frame, HEADER_BYTES, room, plain, 0, length, ZSTD_LEVEL);
        };
    int kind = compression == Compression.LZ4 ? LZ4 : ZSTD;
    if (stored >= length) {
      kind = PLAIN;
      stored = length;
      System.arraycopy(plain, 0, frame, HEADER_BYTES, length);
    }
    ByteWriter.INTS.set(frame, 0, kind << 24 | stored);
    ByteWriter.INTS.set(frame, 4, length);
    ByteWriter.INTS.set(frame, CHECKSUM_OFFSET, checksum(frame, stored, crc));
    return HEADER_BYTES + stored;
  }

  static int kind(byte[] frame) {
    return frame[0] & 0xff;
  }

  static int plainLength(byte[] frame) {
    return (int) ByteWriter.INTS.get(frame, 4);
  }

  /** Returns the stored length, having checked that the header's fields are possible. */
  static int storedLength(byte[] frame) {
    int stored = (int) ByteWriter.INTS.get(frame, 0) & 0xffffff;
    int plain = plainLength(frame);
    if (kind(frame) < PLAIN
        || kind(frame) > ZSTD
        || stored < 1
        || stored > plain
        || plain > MAX_PLAIN_BYTES) {
      throw StatusException.corrupt(
          "A frame header is damaged: " + HexFormat.of().formatHex(frame, 0, HEADER_BYTES));
    }
    return stored;
  }

  static void verify(byte[] frame, int stored, CRC32C crc) {
    Checksums.check(
        (int) ByteWriter.INTS.get(frame, CHECKSUM_OFFSET), checksum(frame, stored, crc), "A frame");
  }

  /** Decompresses a verified frame that is not {@link #PLAIN}. */
  static void decompress(byte[] frame, int stored, byte[] plain) {
    int expected = plainLength(frame);
    long length;
    try {
      length =
          kind(frame) == LZ4
              ? Lz4.FACTORY
                  .safeDecompressor()
                  .decompress(frame, HEADER_BYTES, stored, plain, 0, expected)
              : Zstd.decompressByteArray(plain, 0, expected, frame, HEADER_BYTES, stored);
    } catch (LZ4Exception | ZstdException e) {
      throw new StatusException(
          Status.CORRUPT, "A frame cannot be decompressed: " + e.getMessage(), e);
    }
    if (length != expected) {
      throw StatusException.corrupt("A frame holds " + length + " bytes instead of " + expected);
    }
  }

  private static int checksum(byte[] frame, int stored, CRC32C crc) {
    crc.reset();
    crc.update(frame, 0, CHECKSUM_OFFSET);
    crc.update(frame, HEADER_BYTES, stored);
    return (int) crc.getValue();
  }
}
