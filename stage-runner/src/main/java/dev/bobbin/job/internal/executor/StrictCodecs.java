package dev.bobbin.job.internal.executor;

import static org.apache.hadoop.fs.CommonConfigurationKeys.IO_COMPRESSION_CODEC_LZ4_BUFFERSIZE_DEFAULT;
import static org.apache.hadoop.fs.CommonConfigurationKeys.IO_COMPRESSION_CODEC_LZ4_BUFFERSIZE_KEY;
import static org.apache.hadoop.fs.CommonConfigurationKeys.IO_COMPRESSION_CODEC_SNAPPY_BUFFERSIZE_DEFAULT;
import static org.apache.hadoop.fs.CommonConfigurationKeys.IO_COMPRESSION_CODEC_SNAPPY_BUFFERSIZE_KEY;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import net.jpountz.lz4.LZ4Factory;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.hadoop.io.compress.CompressionInputStream;
import org.apache.hadoop.io.compress.Decompressor;
import org.apache.hadoop.io.compress.DecompressorStream;
import org.apache.hadoop.io.compress.DefaultCodec;
import org.apache.hadoop.io.compress.PassthroughCodec;
import org.xerial.snappy.Snappy;

/** Replaces Hadoop's codecs, except gzip, with ones that fail on damage instead of skipping it. */
final class StrictCodecs {
  static final List<Class<?>> ALL =
      List.of(Bzip2.class, Deflate.class, HadoopLz4.class, HadoopSnappy.class, Zstd.class);

  private StrictCodecs() {}

  /** Hadoop's codec searches for the next block in order to split files, and so skips damage. */
  static final class Bzip2 extends PassthroughCodec {
    @Override
    public String getDefaultExtension() {
      return ".bz2";
    }

    @Override
    public CompressionInputStream createInputStream(InputStream in, Decompressor unused)
        throws IOException {
      InputStream buffered = new BufferedInputStream(in);
      return super.createInputStream(
          new BZip2CompressorInputStream(buffered, /* decompressConcatenated= */ true), unused);
    }
  }

  /** Hadoop treats a header that needs a dictionary, such as the text "80", as the file's end. */
  static final class Deflate extends DefaultCodec {
    @Override
    public CompressionInputStream createInputStream(InputStream in, Decompressor inflater)
        throws IOException {
      return new DecompressorStream(in, inflater, 64 << 10) {
        @Override
        protected int decompress(byte[] into, int from, int count) throws IOException {
          int read = super.decompress(into, from, count);
          if (inflater.needsDictionary()) {
            throw new IOException("it is not zlib data, or needs a preset dictionary");
          }
          return read;
        }
      };
    }
  }

  static final class HadoopLz4 extends PassthroughCodec {
    @Override
    public String getDefaultExtension() {
      return ".lz4";
    }

    @Override
    public CompressionInputStream createInputStream(InputStream in, Decompressor unused)
        throws IOException {
      String key = IO_COMPRESSION_CODEC_LZ4_BUFFERSIZE_KEY;
      int limit = getConf().getInt(key, IO_COMPRESSION_CODEC_LZ4_BUFFERSIZE_DEFAULT);
      return super.createInputStream(
          new HadoopBlockStream(
              in, LZ4Factory.fastestInstance().safeDecompressor()::decompress, limit, key, "lz4"),
          unused);
    }
  }

  static final class HadoopSnappy extends PassthroughCodec {
    @Override
    public String getDefaultExtension() {
      return ".snappy";
    }

    @Override
    public CompressionInputStream createInputStream(InputStream in, Decompressor unused)
        throws IOException {
      String key = IO_COMPRESSION_CODEC_SNAPPY_BUFFERSIZE_KEY;
      int limit = getConf().getInt(key, IO_COMPRESSION_CODEC_SNAPPY_BUFFERSIZE_DEFAULT);
      return super.createInputStream(
          new HadoopBlockStream(in, HadoopSnappy::decode, limit, key, "snzip"), unused);
    }

    private static int decode(byte[] chunk, byte[] plain) throws IOException {
      // The native code does not check the array's bounds.
      int length = Snappy.uncompressedLength(chunk);
      if (length < 0 || length > plain.length) {
        throw new IOException(
            "A chunk claims " + Integer.toUnsignedString(length) + " plain bytes");
      }
      return Snappy.uncompress(chunk, 0, chunk.length, plain, 0);
    }
  }

  /** Hadoop's codec needs a native library that containers do not have. */
  static final class Zstd extends PassthroughCodec {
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
}
