package dev.bobbin.job.internal.driver;

import dev.bobbin.job.internal.executor.FileSystems;
import dev.bobbin.job.internal.executor.OutputParts;
import java.io.IOException;
import java.io.InputStream;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/** Output for the terminal, which is kept in the staging folder until its stage has succeeded. */
public record PrintedOutput(Configuration conf, Path folder, Consumer<byte[]> terminal)
    implements JobOutput {
  private static final int CHUNK_BYTES = 256 << 10;

  @Override
  public OutputParts open(int parts) throws IOException {
    close();
    // Use a new folder, since a task of a failed stage may still be writing to the last one.
    return new OutputParts(new Path(folder, UUID.randomUUID().toString()).toUri(), parts);
  }

  @Override
  public void accept(OutputParts parts, IntUnaryOperator attemptOfPart) throws IOException {
    for (int part = 0; part < parts.parts(); part++) {
      Path file = parts.file(part, attemptOfPart.applyAsInt(part));
      try (InputStream in = FileSystems.of(folder, conf).open(file)) {
        for (byte[] chunk = in.readNBytes(CHUNK_BYTES);
            chunk.length > 0;
            chunk = in.readNBytes(CHUNK_BYTES)) {
          terminal.accept(chunk);
        }
      }
    }
  }

  @Override
  public void commit() {}

  @Override
  public void close() throws IOException {
    FileSystems.of(folder, conf).delete(folder, true);
  }
}
