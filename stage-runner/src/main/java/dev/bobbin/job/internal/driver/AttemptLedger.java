package dev.bobbin.job.internal.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.job.internal.executor.FileSystems;
import dev.bobbin.protocol.internal.Address;
import java.io.IOException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Shares state between the attempts of an ApplicationMaster, as files in the staging folder.
 *
 * <p>Each attempt creates a token file, and deletes those of earlier attempts. An attempt that has
 * lost its token begins no commit. A finished commit is recorded, so that no later attempt runs the
 * job again.
 */
public final class AttemptLedger {
  private static final String NODE_PREFIX = "node-";
  private static final String COMMITTED = "committed";

  private final FileSystem fileSystem;
  private final Path folder;
  private final int attempt;

  /**
   * Creates the attempt's token. Call it before registering with the ResourceManager, which accepts
   * only the latest attempt.
   */
  public AttemptLedger(Configuration conf, Path staging, int attempt) throws IOException {
    this.attempt = attempt;
    fileSystem = FileSystems.of(staging, conf);
    folder = new Path(staging, "attempts");
    fileSystem.create(token(attempt)).close();
  }

  /** Keeps the earlier attempts from beginning a commit. */
  public void fenceEarlier() throws IOException {
    for (int earlier = 1; earlier < attempt; earlier++) {
      fileSystem.delete(token(earlier), false);
    }
  }

  /** Returns false once a later attempt has taken over. */
  public boolean isCurrent() throws IOException {
    return fileSystem.exists(token(attempt));
  }

  void checkCurrent() throws IOException {
    if (!isCurrent()) {
      throw new IOException("A later attempt of the application has taken over");
    }
  }

  void markCommitted() throws IOException {
    fileSystem.create(new Path(folder, COMMITTED)).close();
  }

  boolean isCommitted() throws IOException {
    return fileSystem.exists(new Path(folder, COMMITTED));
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
}
