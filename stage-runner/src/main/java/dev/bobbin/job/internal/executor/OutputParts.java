package dev.bobbin.job.internal.executor;

import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.net.URI;
import java.util.Locale;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/** Names a stage's output files. Each attempt writes its own, and the driver picks one per task. */
public record OutputParts(URI folder, int parts) implements Serializable {
  private static final int MIN_DIGITS = 5;

  /** Returns the name of a part, padded so that names sort as numbers do. */
  public String name(int partition) {
    int digits = Math.max(MIN_DIGITS, Integer.toString(parts - 1).length());
    return String.format(Locale.ROOT, "part-%0" + digits + "d", partition);
  }

  public Path file(int partition, int attempt) {
    return new Path(new Path(folder), "attempt-" + attempt + "-of-" + name(partition));
  }

  OutputStream create(Configuration conf, int partition, int attempt) throws IOException {
    Path file = file(partition, attempt);
    return FileSystems.of(file, conf).create(file, false);
  }
}
