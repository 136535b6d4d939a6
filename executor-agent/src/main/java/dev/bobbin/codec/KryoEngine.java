package dev.bobbin.codec;

import static java.util.Objects.requireNonNull;

import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import dev.bobbin.executor.internal.io.BulkInputStream;
import dev.bobbin.executor.internal.io.BulkOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * A Kryo with its buffers, set up once and used for one value at a time. A value's bytes are
 * length-prefixed chunks that end with an empty one, so a large value streams and Kryo cannot read
 * past its end.
 */
final class KryoEngine {
  private static final int CHUNK_BYTES = 4096;

  /** An input that drops its string buffer, which Kryo keeps at the largest size ever needed. */
  private static final class ShrinkingInput extends Input {
    ShrinkingInput() {
      super(CHUNK_BYTES);
    }

    void shrink() {
      if (chars.length > CHUNK_BYTES) {
        chars = new char[CHUNK_BYTES];
      }
    }
  }

  final ExactKryo kryo;
  private final ChunksOut chunksOut = new ChunksOut();
  private final ChunksIn chunksIn = new ChunksIn();
  private final Output output = new Output(chunksOut, CHUNK_BYTES);
  private final ShrinkingInput input = new ShrinkingInput();

  KryoEngine(ExactKryo kryo) {
    this.kryo = kryo;
  }

  Output startWriting(Encoder out) {
    chunksOut.out = out;
    return output;
  }

  /** Ends the value. */
  void finishWriting() {
    chunksOut.write(output.getBuffer(), 0, output.position());
    output.reset();
    requireNonNull(chunksOut.out).writeSize(0);
    chunksOut.out = null;
    kryo.reset();
  }

  Input startReading(Decoder in) {
    int first = in.readSize();
    if (first > CHUNK_BYTES) {
      chunksIn.start(in, first);
      input.setInputStream(chunksIn);
      return input;
    }
    // Kryo changes its buffer while it reads a string, so it cannot read the bytes where they are.
    in.readRaw(input.getBuffer(), 0, first);
    chunksIn.start(in, first == 0 ? 0 : in.readSize());
    input.setInputStream(chunksIn.left == 0 ? null : chunksIn);
    input.setLimit(first);
    return input;
  }

  /** Checks that the value has used all its bytes. */
  void finishReading(Object value) {
    kryo.finishReading();
    if (chunksIn.left > 0) {
      throw new IllegalStateException(
          "Kryo left part of a " + value.getClass().getName() + " unread");
    }
    chunksIn.in = null;
    input.shrink();
    kryo.reset();
  }

  private static final class ChunksOut extends BulkOutputStream {
    @Nullable Encoder out;

    @Override
    public void write(byte[] bytes, int offset, int length) {
      if (length > 0) {
        requireNonNull(out).writeSize(length);
        out.writeRaw(bytes, offset, length);
      }
    }
  }

  private static final class ChunksIn extends BulkInputStream {
    @Nullable Decoder in;
    int left;

    void start(Decoder decoder, int chunkBytes) {
      in = decoder;
      left = chunkBytes;
    }

    @Override
    protected int readSome(byte[] target, int offset, int length) {
      if (left == 0) {
        return -1;
      }
      int count = Math.min(length, left);
      requireNonNull(in).readRaw(target, offset, count);
      left -= count;
      if (left == 0) {
        left = in.readSize();
      }
      return count;
    }
  }
}
