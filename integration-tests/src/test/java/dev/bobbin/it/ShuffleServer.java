package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.testing.ShuffleClient;
import dev.bobbin.protocol.testing.ShuffleJob;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Hadoop's shuffle handler or Bobbin's, in a {@link ShuffleHost} on two disks under a folder. */
final class ShuffleServer implements AutoCloseable {
  static final String STOCK = "org.apache.hadoop.mapred.ShuffleHandler";
  static final String BOBBIN = "dev.bobbin.service.MapReduceShuffleService";

  final Path disk;
  final Path otherDisk;
  final int port;
  private final Process process;
  private final BufferedReader output;
  private final StringBuilder log = new StringBuilder();

  /** The folder is on its class path. Each setting is {@code key=value}. */
  ShuffleServer(String type, Path folder, String... settings) throws IOException {
    disk = Files.createDirectories(folder.resolve("a"));
    otherDisk = Files.createDirectories(folder.resolve("b"));
    String classPath =
        String.join(
            ":",
            folder.toString(),
            Daemons.HADOOP_JARS + "/*",
            Daemons.MAPREDUCE_JARS + "/*",
            Bobbin.TEST_JAR,
            Bobbin.HOME.serviceJar().toString());
    List<String> command = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/java"));
    Collections.addAll(command, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classPath);
    Collections.addAll(
        command,
        ShuffleHost.class.getName(),
        type,
        Files.createDirectories(folder.resolve("recovery")).toString(),
        YarnConfiguration.NM_LOCAL_DIRS + "=" + disk + "," + otherDisk,
        YarnConfiguration.NM_BIND_HOST + "=" + LOOPBACK,
        YarnConfiguration.RM_ADDRESS + "=localhost:0",
        "mapreduce.shuffle.port=0");
    Collections.addAll(command, settings);
    process = new ProcessBuilder(command).redirectErrorStream(true).start();
    output = process.inputReader(UTF_8);
    port = Integer.parseInt(answer());
  }

  private String answer() throws IOException {
    for (String line; (line = output.readLine()) != null; log.append(line).append('\n')) {
      if (line.startsWith(ShuffleHost.ANSWER)) {
        return line.substring(ShuffleHost.ANSWER.length());
      }
    }
    throw new IOException("The service has exited:\n" + log);
  }

  private void tell(String command) throws IOException {
    process.getOutputStream().write((command + "\n").getBytes(UTF_8));
    process.getOutputStream().flush();
    answer();
  }

  void announce(ShuffleJob job) throws IOException {
    ByteBuffer data = job.serviceData("mapreduce.job");
    byte[] bytes = new byte[data.remaining()];
    data.get(bytes);
    String token = HexFormat.of().formatHex(bytes);
    tell(job.application() + " " + ShuffleJob.USER + " " + token);
  }

  void end(ShuffleJob job) throws IOException {
    tell(job.application().toString());
  }

  /** Makes one request, on a connection of its own. */
  ShuffleClient.Response get(ShuffleJob job, String query) throws IOException {
    try (ShuffleClient client = ShuffleClient.connect(port)) {
      return client.get(job, query);
    }
  }

  @Override
  public void close() throws IOException {
    process.getOutputStream().close();
    output.transferTo(Writer.nullWriter());
    assertThat(process.onExit().join().exitValue()).as(log::toString).isZero();
  }
}
