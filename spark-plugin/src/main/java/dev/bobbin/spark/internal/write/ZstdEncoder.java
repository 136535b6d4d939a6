package dev.bobbin.spark.internal.write;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;

/** Writes each block as a Zstandard frame, with one native context for all. */
final class ZstdEncoder implements BlockEncoder {
  /**
   * Frames share no history, so larger ones compress better. But G1 gives an array of 512 KiB a
   * whole region of a small heap.
   */
  private static final int FRAME_BYTES = 256 << 10;

  private final ZstdCompressCtx context = new ZstdCompressCtx();

  ZstdEncoder(int level) {
    context.setLevel(level);
  }

  @Override
  public int blockBytes() {
    return FRAME_BYTES;
  }

  @Override
  public int maxEncodedBytes(int length) {
    return (int) Zstd.compressBound(length);
  }

  @Override
  public int encode(byte[] block, int length, byte[] target) {
    return context.compressByteArray(target, 0, target.length, block, 0, length);
  }

  @Override
  public void close() {
    context.close();
  }
}
