package dev.bobbin.job.internal.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.executor.internal.format.Io;
import dev.bobbin.executor.internal.task.FileSystems;
import dev.bobbin.protocol.internal.Address;
import java.io.IOException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * What the attempts of an ApplicationMaster leave for each other, as files in the job's staging
 * folder.
 *
 * <p>Each attempt creates a token, and deletes those of the earlier ones. It may commit the output
 * only by renaming its own token. So at most one ever begins to commit, even if an earlier attempt
 * is still running, and a later one finishes that commit instead of running the job again.
 */
public final class AttemptLedger {
  private static final String NODE_PREFIX = "node-";

  private final FileSystem fileSystem;
  private final Path folder;
  private final int attempt;

  /** Call it before registering with the ResourceManager, which accepts only the latest attempt. */
  public AttemptLedger(Configuration conf, Path staging, int attempt) throws IOException {
    this.attempt = attempt;
    fileSystem = FileSystems.of(staging, conf);
    folder = new Path(staging, "attempts");
    fileSystem.create(token(attempt)).close();
  }

  /** Keeps the earlier attempts from committing, and returns the one that has begun to, if any. */
  public OptionalInt takeOver() throws IOException {
    for (int earlier = 1; earlier < attempt; earlier++) {
      fileSystem.delete(token(earlier), false);
      if (fileSystem.exists(commit(earlier))) {
        return OptionalInt.of(earlier);
      }
    }
    return OptionalInt.empty();
  }

  /** Returns false once a later attempt has taken over. */
  public boolean isCurrent() throws IOException {
    return fileSystem.exists(token(attempt)) || fileSystem.exists(commit(attempt));
  }

  void checkCurrent() throws IOException {
    if (!isCurrent()) {
      throw replaced();
    }
  }

  void beginCommit() throws IOException {
    if (!fileSystem.exists(token(attempt)) || !fileSystem.rename(token(attempt), commit(attempt))) {
      throw replaced();
    }
  }

  private static IOException replaced() {
    return new IOException("A later attempt of the application has taken over");
  }

  /** Runs a step of the commit that must not be repeated once the next has begun. */
  void once(String step, Io.Action action) throws IOException {
    Path done = new Path(folder, step);
    if (!fileSystem.exists(done)) {
      action.run();
      fileSystem.create(done).close();
    }
  }

  /** Notes a node on which this attempt may store blocks. */
  public void addNode(Address node) throws IOException {
    fileSystem
        .create(new Path(folder, NODE_PREFIX + URLEncoder.encode(node.toString(), UTF_8)))
        .close();
  }

  public List<Address> nodes() throws IOException {
    return Arrays.stream(fileSystem.listStatus(folder))
        .map(file -> file.getPath().getName())
        .filter(name -> name.startsWith(NODE_PREFIX))
        .map(name -> Address.parse(URLDecoder.decode(name.substring(NODE_PREFIX.length()), UTF_8)))
        .toList();
  }

  private Path token(int number) {
    return new Path(folder, "running-" + number);
  }

  private Path commit(int number) {
    return new Path(folder, "committing-" + number);
  }
}
