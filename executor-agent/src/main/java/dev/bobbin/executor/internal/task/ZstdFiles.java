package dev.bobbin.executor.internal.task;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.IOException;
import java.io.InputStream;
import org.apache.hadoop.io.compress.CompressionInputStream;
import org.apache.hadoop.io.compress.Decompressor;
import org.apache.hadoop.io.compress.PassthroughCodec;

/**
 * Reads {@code .zst} input. Hadoop's own codec needs a native library that containers do not have.
 */
final class ZstdFiles extends PassthroughCodec {
  @Override
  public String getDefaultExtension() {
    return ".zst";
  }

  @Override
  public CompressionInputStream createInputStream(InputStream in, Decompressor unused)
      throws IOException {
    return super.createInputStream(new ZstdInputStreamNoFinalizer(in), unused);
  }
}
