package dev.bobbin.executor.internal.task;

import dev.bobbin.block.StorageException;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.executor.internal.format.Io;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.storage.Records;
import dev.bobbin.task.Line;
import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.TextInputFormat;

/** A range of a text file: the lines that start within it. */
public record TextSplit(URI file, long start, long length) {
  static final Codec<TextSplit> CODEC =
      Codecs.converted(
          Codecs.pair(Codecs.STRING, Codecs.pair(Codecs.LONG, Codecs.LONG)),
          split -> new Pair<>(split.file.toString(), new Pair<>(split.start, split.length)),
          stored ->
              new TextSplit(
                  URI.create(stored.key()), stored.value().key(), stored.value().value()));

  /** A line's number is known only in the split that starts its file. */
  @SuppressWarnings(
      "ArrayRecordComponent") // The bytes are the caller's, and lines are not compared.
  private record FileLine(byte[] bytes, TextSplit split, long offset, long index) implements Line {
    @Override
    public String position() {
      return split.position(offset, index);
    }
  }

  public Records<Line> read(TextFormat text, int maxLineBytes) {
    Path path = FileSystems.pinned(file);
    text.checkReadable(path);
    TextInputFormat format = new TextInputFormat();
    format.configure(text.conf());
    RecordReader<LongWritable, Text> reader;
    try {
      reader =
          format.getRecordReader(
              new FileSplit(path, start, length, new String[0]), text.conf(), Reporter.NULL);
    } catch (IOException | RuntimeException | LinkageError e) {
      // A codec that lacks its native library fails only now.
      throw unreadable(e);
    }
    LongWritable offset = new LongWritable();
    long[] index = {0};
    // Hadoop's own limit drops a long line without a word, and with none it fills the heap.
    Text line =
        new Text() {
          @Override
          public void append(byte[] utf8, int from, int count) {
            if (count > maxLineBytes - getLength()) {
              throw Encoding.recordTooLarge(
                  "The line at " + position(offset.get(), index[0]), maxLineBytes);
            }
            super.append(utf8, from, count);
          }
        };
    return LazyRecords.of(
        () -> {
          try {
            return reader.next(offset, line)
                ? new FileLine(line.copyBytes(), this, offset.get(), index[0]++)
                : null;
          } catch (IOException e) {
            throw unreadable(e);
          }
        },
        () -> Io.run(reader::close));
  }

  private String position(long offset, long index) {
    return name()
        + (start == 0 ? ", line " + (index + 1) + " (byte " + offset + ")" : ", byte " + offset);
  }

  private String name() {
    return "file".equals(file.getScheme()) ? file.getPath() : new Path(file).toString();
  }

  private StorageException unreadable(Throwable cause) {
    return new StorageException("Cannot read " + name() + ": " + cause.getMessage(), cause);
  }
}
