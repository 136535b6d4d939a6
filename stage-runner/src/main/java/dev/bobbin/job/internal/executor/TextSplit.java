package dev.bobbin.job.internal.executor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bobbin.block.StorageException;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.executor.internal.io.ByteWriter;
import dev.bobbin.executor.internal.io.LazyIterator;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.storage.Records;
import dev.bobbin.task.Line;
import java.io.IOException;
import java.net.URI;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.TextInputFormat;
import org.jspecify.annotations.Nullable;

/**
 * A range of a text file: the lines that start within it.
 *
 * @param fileLength the length of the whole file when it was listed
 * @param modified its modification time then, in milliseconds
 */
public record TextSplit(URI file, long start, long length, long fileLength, long modified) {
  static final Codec<TextSplit> CODEC =
      Codecs.converted(
          Codecs.pair(Codecs.STRING, Codecs.list(Codecs.LONG)), TextSplit::toPair, TextSplit::of);

  /** A line's number is known only in the split that starts its file. */
  @SuppressWarnings(
      "ArrayRecordComponent") // The bytes are the caller's, and lines are not compared.
  private record FileLine(byte[] bytes, Source source, long offset, long index) implements Line {
    @Override
    public String position() {
      return source.split.position(offset, index);
    }

    @Override
    public Records<Line> readFile() {
      TextSplit split = source.split;
      return new TextSplit(split.file, 0, split.fileLength, split.fileLength, split.modified)
          .read(source.text, source.maxLineBytes);
    }
  }

  /** What a line needs to read its file again, without keeping the open file alive. */
  private record Source(TextSplit split, TextFormat text, int maxLineBytes) {}

  /** Stores the bytes after the range instead of the file's length: zeros compress well. */
  private Pair<String, List<Long>> toPair() {
    return new Pair<>(
        file.toString(), List.of(start, length, fileLength - start - length, modified));
  }

  private static TextSplit of(Pair<String, List<Long>> stored) {
    long start = stored.value().get(0);
    long length = stored.value().get(1);
    long fileLength = start + length + stored.value().get(2);
    return new TextSplit(
        URI.create(stored.key()), start, length, fileLength, stored.value().get(3));
  }

  public Records<Line> read(TextFormat text, int maxLineBytes) {
    Path path = FileSystems.pinned(file);
    text.checkReadable(path);
    TextInputFormat format = new TextInputFormat();
    format.configure(text.conf());
    RecordReader<LongWritable, Text> reader;
    try {
      checkUnchanged(path, text);
      reader =
          format.getRecordReader(
              new FileSplit(path, start, length, new String[0]), text.conf(), Reporter.NULL);
    } catch (IOException | RuntimeException | LinkageError e) {
      // A codec that lacks its native library fails only now.
      throw unreadable(e);
    }
    return LazyRecords.of(
        new Lines(new Source(this, text, maxLineBytes), path, reader), () -> Io.run(reader::close));
  }

  private final class Lines implements LazyIterator.Source<Line> {
    private final Source source;
    private final Path path;
    private final RecordReader<LongWritable, Text> reader;
    private final LongWritable offset = new LongWritable();
    private long index;
    private boolean hasUtf16Mark;

    /** This enforces the line limit. Hadoop's own drops long lines silently, or fills the heap. */
    private final Text line =
        new Text() {
          @Override
          public void append(byte[] utf8, int from, int count) {
            if (count > source.maxLineBytes - getLength()) {
              throw ByteWriter.recordTooLarge(
                  "The line at " + position(offset.get(), index), source.maxLineBytes);
            }
            super.append(utf8, from, count);
          }
        };

    Lines(Source source, Path path, RecordReader<LongWritable, Text> reader) {
      this.source = source;
      this.path = path;
      this.reader = reader;
    }

    @Override
    public @Nullable Line produce() {
      try {
        if (!reader.next(offset, line)) {
          checkUnchanged(path, source.text);
          return null;
        }
        byte[] bytes = line.copyBytes();
        checkEncoding(bytes);
        return new FileLine(bytes, source, offset.get(), index++);
      } catch (IOException e) {
        throw unreadable(e);
      }
    }

    /** Refuses UTF-16 and UTF-32: a byte order mark, confirmed by the zero byte of a line end. */
    private void checkEncoding(byte[] bytes) throws IOException {
      if (start == 0 && index == 0) {
        String head = new String(bytes, 0, Math.min(bytes.length, 4), ISO_8859_1);
        hasUtf16Mark = Stream.of("\377\376", "\376\377", "\0\0\376\377").anyMatch(head::startsWith);
      }
      if (hasUtf16Mark && new String(bytes, ISO_8859_1).indexOf(0) >= 0) {
        throw new IOException("it is UTF-16 or UTF-32. Save the file as UTF-8 text.");
      }
    }
  }

  /**
   * Refuses a file that changed since it was listed. A plain one may grow, as a log does. A
   * compressed one may not, since Hadoop would stop reading at an arbitrary point.
   */
  private void checkUnchanged(Path path, TextFormat text) throws IOException {
    FileStatus status = path.getFileSystem(text.conf()).getFileStatus(path);
    long now = status.getLen();
    if (now < fileLength || (now > fileLength && text.isCompressed(path))) {
      throw new IOException(
          "it had %d bytes when the job listed it, and now has %d".formatted(fileLength, now));
    }
    // Allow a second: an object store may round a file's time differently in a listing.
    long time = status.getModificationTime();
    if (now == fileLength && Math.abs(time - modified) > (time % 1000 == 0 ? 1000 : 0)) {
      throw new IOException(
          "it has been changed or replaced: its modification time was %s when the job listed it, and now is %s"
              .formatted(Instant.ofEpochMilli(modified), Instant.ofEpochMilli(time)));
    }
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
