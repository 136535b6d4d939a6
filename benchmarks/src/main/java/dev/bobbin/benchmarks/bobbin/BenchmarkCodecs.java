package dev.bobbin.benchmarks.bobbin;

import dev.bobbin.benchmarks.work.CachedRow;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Decoder;
import dev.bobbin.codec.Encoder;
import java.nio.ByteBuffer;

/** Typed codecs, as a job would write them. */
final class BenchmarkCodecs {
  private BenchmarkCodecs() {}

  enum Rows implements Codec<CachedRow> {
    TYPED;

    @Override
    public void encode(CachedRow row, Encoder out) {
      out.writeLong(row.id);
      out.writeString(row.name);
      out.writeDouble(row.score);
    }

    @Override
    public CachedRow decode(Decoder in) {
      return new CachedRow(in.readLong(), in.readString(), in.readDouble());
    }
  }

  /** Encodes part of a block, for one thread. Decoding copies every byte into one reused buffer. */
  static final class Chunks implements Codec<ByteBuffer> {
    static final int MAX_BYTES = 4 << 10;

    private final byte[] array = new byte[MAX_BYTES];

    @Override
    public void encode(ByteBuffer chunk, Encoder out) {
      chunk.get(0, array, 0, chunk.limit());
      out.writeSize(chunk.limit());
      out.writeRaw(array, 0, chunk.limit());
    }

    @Override
    public ByteBuffer decode(Decoder in) {
      int length = in.readSize();
      in.readRaw(array, 0, length);
      return ByteBuffer.wrap(array, 0, length);
    }
  }
}
