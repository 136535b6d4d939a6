package dev.bobbin.executor.internal.format;

import dev.bobbin.codec.Codec;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.storage.Records;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** How the contents of a cached block go into frames and come out again. */
public sealed interface BlockFormat<T> {

  /** Returns what writes items to these frames. The caller flushes them after the last. */
  Consumer<T> writer(FrameWriter frames);

  /** Returns the items in a stream of frames, and closes the stream with them. */
  Records<T> read(InputStream frames);

  Encoding encoding();

  /** Returns the frames of these items, encoded as they are read; closing it closes the items. */
  default InputStream encode(Records<T> items) {
    return new EncodingStream<>(this, items);
  }

  /** Records, each after its length. */
  record Values<T>(Codec<T> codec, Encoding encoding) implements BlockFormat<T> {
    @Override
    public Consumer<T> writer(FrameWriter frames) {
      ArrayEncoder encoder = encoding.encoder();
      return value -> {
        codec.encode(value, encoder.reset(0));
        frames.writeRecord(encoder.array(), 0, encoder.size());
      };
    }

    @Override
    public Records<T> read(InputStream frames) {
      FrameReader reader = new FrameReader(frames);
      ArrayDecoder decoder = new ArrayDecoder();
      return LazyRecords.of(
          () ->
              reader.nextRecord()
                  ? decoder.decode(codec, reader.record(), reader.recordStart(), reader.recordEnd())
                  : null,
          reader::close);
    }
  }

  /** Plain bytes, handled as arrays whose borders mean nothing. */
  record Bytes(Encoding encoding) implements BlockFormat<byte[]> {
    /** Cuts a stream into arrays. */
    public static Records<byte[]> chunks(InputStream in, Runnable release) {
      return LazyRecords.of(
          () -> {
            byte[] chunk = Io.call(() -> in.readNBytes(Frame.MAX_PLAIN_BYTES));
            return chunk.length == 0 ? null : chunk;
          },
          release);
    }

    /** Joins arrays into a stream; closing it closes them. */
    public static InputStream join(Records<byte[]> chunks) {
      return new BulkInputStream() {
        private ByteBuffer chunk = ByteBuffer.allocate(0);

        @Override
        protected int readSome(byte[] target, int offset, int length) {
          if (!chunk.hasRemaining()) {
            if (!chunks.hasNext()) {
              return -1;
            }
            chunk = ByteBuffer.wrap(chunks.next());
          }
          int count = Math.min(length, chunk.remaining());
          chunk.get(target, offset, count);
          return count;
        }

        @Override
        public void close() {
          chunks.close();
        }
      };
    }

    @Override
    public Consumer<byte[]> writer(FrameWriter frames) {
      return chunk -> frames.write(chunk, 0, chunk.length);
    }

    @Override
    public Records<byte[]> read(InputStream frames) {
      FrameReader reader = new FrameReader(frames);
      return chunks(reader, reader::close);
    }
  }
}
