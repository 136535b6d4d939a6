package dev.bobbin.spark.internal.write;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import org.xerial.snappy.Snappy;
import org.xerial.snappy.SnappyCodec;

/** Writes the stream of Spark's Snappy codec: a header, and then each block after its length. */
record SnappyEncoder(int blockBytes) implements BlockEncoder {
  @Override
  public int maxEncodedBytes(int length) {
    return Integer.BYTES + Snappy.maxCompressedLength(length);
  }

  @Override
  public int encode(byte[] block, int length, byte[] target) throws IOException {
    int encoded = Snappy.compress(block, 0, length, target, Integer.BYTES);
    ByteBuffer.wrap(target).putInt(encoded);
    return Integer.BYTES + encoded;
  }

  @Override
  public void begin(OutputStream partition) throws IOException {
    SnappyCodec.currentHeader.writeHeader(partition);
  }
}
