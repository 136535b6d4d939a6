package dev.bobbin.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.cli.internal.EmbeddedCluster;
import dev.bobbin.cli.internal.InProcessJob;
import dev.bobbin.job.JobMain;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * The embedded cluster of {@code bin/bobbin}: a ResourceManager and three NodeManagers of 1,536 MiB
 * with Bobbin's service, on the loopback interface. Containers are real processes with this JVM's
 * class path, so a job needs no JAR. Run one cluster at a time in a JVM.
 */
public final class BobbinCluster implements AutoCloseable {
  private static final EmbeddedCluster.Shape SHAPE =
      new EmbeddedCluster.Shape(3, 1536, YarnConfiguration.DEFAULT_QUEUE_NAME);

  private final TestHome home;
  private final EmbeddedCluster cluster;

  private BobbinCluster(Configuration base) throws IOException {
    home = new TestHome();
    try {
      cluster = new EmbeddedCluster(home.home(), base, SHAPE);
    } catch (IOException | RuntimeException e) {
      home.close();
      throw e;
    }
    try (OutputStream site = Files.newOutputStream(confDir().resolve("yarn-site.xml"))) {
      configuration().writeXml(site);
    }
  }

  /**
   * Starts a cluster, which the caller must close.
   *
   * @param settings Bobbin's and Hadoop's, for nodes and jobs. They override a {@code
   *     bobbin-site.xml} on the class path.
   */
  public static BobbinCluster start(Map<String, String> settings) {
    Configuration base = new YarnConfiguration(new JobConf());
    base.addResource("bobbin-site.xml");
    settings.forEach(base::set);
    return Io.call(() -> new BobbinCluster(base));
  }

  /**
   * Runs a job to its end.
   *
   * @param arguments as for {@code bobbin submit}: options, and after {@code "--"} the job's own.
   *     Each is turned into a string.
   * @throws AssertionError if the job fails or is refused, with the command's error output
   */
  public JobResult run(Class<? extends JobMain> job, Object... arguments) {
    Configuration conf = configuration();
    conf.set(Settings.HOME_ON_NODES.key(), "");
    Stream<Object> submit = Stream.of(home.classPathJar(), "--class", job.getName());
    String[] command =
        Stream.concat(submit, Stream.of(arguments)).map(String::valueOf).toArray(String[]::new);
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    Map<String, Long> counters =
        InProcessJob.run(home.home(), conf, command, out, new PrintStream(err, true, UTF_8))
            .orElseThrow(() -> new AssertionError(err.toString(UTF_8)));
    return new JobResult(out.toString(UTF_8), err.toString(UTF_8), counters);
  }

  /** Returns a new copy of the configuration that a {@code YarnClient} needs for this cluster. */
  public Configuration configuration() {
    return cluster.clientConfiguration();
  }

  /**
   * Returns a folder that has this configuration as {@code yarn-site.xml}, for {@code
   * HADOOP_CONF_DIR}.
   */
  public Path confDir() {
    return home.hadoopConfDir();
  }

  /** Ends all containers, and deletes the cluster's files. */
  @Override
  public void close() {
    try (home) {
      Io.run(cluster::close);
    }
  }
}
