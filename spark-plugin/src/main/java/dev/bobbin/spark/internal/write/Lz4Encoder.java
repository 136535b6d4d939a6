package dev.bobbin.spark.internal.write;

import java.io.IOException;
import java.io.OutputStream;
import net.jpountz.lz4.LZ4Compressor;
import net.jpountz.lz4.LZ4Factory;

/** Writes the same bytes as Spark's LZ4 codec. */
final class Lz4Encoder implements BlockEncoder {
  private static final LZ4Compressor COMPRESSOR = LZ4Factory.fastestInstance().fastCompressor();

  private final int blockBytes;
  private final int sizeClass;
  private final byte[] endMark = new byte[Lz4Blocks.HEADER_BYTES];

  Lz4Encoder(int blockBytes) {
    this.blockBytes = blockBytes;
    sizeClass = Lz4Blocks.sizeClassOf(blockBytes);
    Lz4Blocks.writeHeader(endMark, Lz4Blocks.STORED | sizeClass, 0, 0, 0);
  }

  @Override
  public int blockBytes() {
    return blockBytes;
  }

  @Override
  public int maxEncodedBytes(int length) {
    return Lz4Blocks.HEADER_BYTES + COMPRESSOR.maxCompressedLength(length);
  }

  @Override
  public int encode(byte[] block, int length, byte[] target) {
    int method = Lz4Blocks.COMPRESSED;
    int encoded = COMPRESSOR.compress(block, 0, length, target, Lz4Blocks.HEADER_BYTES);
    if (encoded >= length) {
      method = Lz4Blocks.STORED;
      encoded = length;
      System.arraycopy(block, 0, target, Lz4Blocks.HEADER_BYTES, length);
    }
    int checksum = Lz4Blocks.checksum(block, 0, length);
    Lz4Blocks.writeHeader(target, method | sizeClass, encoded, length, checksum);
    return Lz4Blocks.HEADER_BYTES + encoded;
  }

  @Override
  public void end(OutputStream partition) throws IOException {
    partition.write(endMark);
  }
}
