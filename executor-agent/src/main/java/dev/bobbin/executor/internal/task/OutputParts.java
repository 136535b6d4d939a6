package dev.bobbin.executor.internal.task;

import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.net.URI;
import java.util.Locale;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/**
 * Where the tasks of a stage write the job's output: each attempt in a folder of its own, from
 * which the driver commits one attempt per task.
 *
 * @param attempts the output committer's folder for attempts
 * @param attemptPrefix what Hadoop's task attempt ids for this job start with
 */
public record OutputParts(URI attempts, String attemptPrefix, int parts) implements Serializable {
  private static final int MIN_DIGITS = 5;

  /** Returns the name of a part, padded so that names sort as numbers do. */
  private String fileName(int partition) {
    int digits = Math.max(MIN_DIGITS, Integer.toString(parts - 1).length());
    return String.format(Locale.ROOT, "part-%0" + digits + "d", partition);
  }

  public String attemptId(int partition, int attempt) {
    return String.format(Locale.ROOT, "%s_%06d_%d", attemptPrefix, partition, attempt);
  }

  public Path file(int partition, int attempt) {
    return new Path(
        new Path(new Path(attempts), attemptId(partition, attempt)), fileName(partition));
  }

  OutputStream create(Configuration conf, int partition, int attempt) throws IOException {
    Path file = file(partition, attempt);
    return FileSystems.of(file, conf).create(file, false);
  }
}
