package dev.bobbin.spark.internal.write;

/** Leaves blocks as they are, for a job with {@code spark.shuffle.compress=false}. */
final class PlainEncoder implements BlockEncoder {
  @Override
  public int blockBytes() {
    return 32 << 10;
  }

  @Override
  public int maxEncodedBytes(int length) {
    return length;
  }

  @Override
  public int encode(byte[] block, int length, byte[] target) {
    System.arraycopy(block, 0, target, 0, length);
    return length;
  }
}
