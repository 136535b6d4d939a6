package dev.bobbin.spark.internal.write;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import net.jpountz.xxhash.XXHash32;
import net.jpountz.xxhash.XXHashFactory;

/**
 * The block format of Spark's LZ4 codec. A header has the text {@code LZ4Block}, a byte for the
 * method and the size class, and then, little-endian, the encoded length, the plain length and a
 * checksum of the plain bytes. An empty block ends a stream.
 */
final class Lz4Blocks {
  static final int HEADER_BYTES = 21;
  static final int STORED = 0x10;
  static final int COMPRESSED = 0x20;

  private static final byte[] MAGIC = "LZ4Block".getBytes(US_ASCII);
  private static final int SEED = 0x9747b28c;
  private static final int SMALLEST_SIZE_BITS = 10;
  private static final XXHash32 HASH = XXHashFactory.fastestInstance().hash32();
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

  private Lz4Blocks() {}

  /** Returns the smallest {@code n} for which blocks of this size fit {@code 1024 << n} bytes. */
  static int sizeClassOf(int blockBytes) {
    int bits = Integer.SIZE - Integer.numberOfLeadingZeros(blockBytes - 1);
    return Math.max(0, bits - SMALLEST_SIZE_BITS);
  }

  /** Returns the checksum, of which the format keeps 28 bits. */
  static int checksum(byte[] bytes, int offset, int length) {
    return HASH.hash(bytes, offset, length, SEED) & 0xfffffff;
  }

  static void writeHeader(byte[] target, int token, int encoded, int plain, int checksum) {
    System.arraycopy(MAGIC, 0, target, 0, MAGIC.length);
    target[8] = (byte) token;
    INT.set(target, 9, encoded);
    INT.set(target, 13, plain);
    INT.set(target, 17, checksum);
  }
}
