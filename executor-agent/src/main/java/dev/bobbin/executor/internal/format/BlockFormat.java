package dev.bobbin.executor.internal.format;

import dev.bobbin.codec.Codec;
import dev.bobbin.executor.internal.io.BulkInputStream;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.storage.Records;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** Converts the items of a cached block to frames and back. */
public sealed interface BlockFormat<T> {

  /** Returns a writer of items to these frames. The caller flushes them after the last item. */
  Consumer<T> writer(FrameWriter frames);

  /** Returns the items in a stream of frames. Closing them closes the stream. */
  Records<T> read(InputStream frames);

  Encoding encoding();

  /** Returns the frames of these items, encoded as they are read; closing it closes the items. */
  default InputStream encode(Records<T> items) {
    return new EncodingStream<>(this, items);
  }

  /** The format of records: each is encoded by a codec and prefixed with its length. */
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

  /** The format of plain bytes. They are passed as arrays, whose boundaries are not kept. */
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

    /** Joins arrays into a stream. Closing it closes {@code chunks}. */
    public static InputStream join(Records<byte[]> chunks) {
      return BulkInputStream.concat(chunks, ByteBuffer::wrap, chunks::close);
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
