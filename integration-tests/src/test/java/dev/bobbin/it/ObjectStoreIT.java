package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.freePort;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** S3 through {@code hadoop-aws}, against SeaweedFS, whose {@code weed} must be on the path. */
@Tag("heavy")
@Order(RealCluster.LAST)
@ExtendWith(RealCluster.Shared.class)
class ObjectStoreIT {
  private static final String IDENTITIES =
      """
      {"identities": [{"name": "alice", "actions": ["Read", "List", "Write"],
        "credentials": [{"accessKey": "alice", "secretKey": "open-sesame"}]}]}
      """;

  @TempDir Path folder;
  private final int filerPort = freePort();
  private final int s3Port = freePort();

  @Test
  void aJobReadsFromS3AndIsRefusedOutputOrStagingThere(RealCluster cluster) throws Exception {
    Process server = startServer();
    try {
      put("texts/long.txt", "the cat sat\n".repeat(100_000));
      put("texts/short.txt", "the end");
      Path connector = Daemons.HADOOP_JARS.resolveSibling("s3");
      Bobbin bobbin =
          cluster.bobbin().with("HADOOP_CLASSPATH", connector + "/*:" + Daemons.HADOOP_JARS + "/*");

      Bobbin.Run run = wordCount(bobbin, "--out", "counts").exitsWith(0);

      try (FileSystem files = cluster.hdfs.as(RealCluster.USER)) {
        assertThat(Hdfs.parts(files, "counts").lines())
            .containsExactlyInAnyOrder("the\t100001", "cat\t100000", "sat\t100000", "end\t1");
      }
      assertThat(run.err()).contains(" 0 run again", "set bobbin.classpath-on-nodes");
      assertThat(wordCount(bobbin, "--out", "s3a://data/out").exitsWith(2).err())
          .contains("not known to rename files atomically", "--out");
      assertThat(wordCount(bobbin, "--conf", "fs.defaultFS=s3a://data").exitsWith(2).err())
          .contains("not known to rename files atomically", "bobbin.staging-dir");
    } finally {
      server.destroyForcibly().waitFor();
    }
  }

  private Bobbin.Run wordCount(Bobbin bobbin, String... options) throws IOException {
    List<String> command = new ArrayList<>(List.of("run", "wordcount", "s3a://data/texts"));
    command.addAll(List.of(options));
    Stream.of(
            "fs.s3a.endpoint=http://" + LOOPBACK + ":" + s3Port,
            "fs.s3a.endpoint.region=us-east-1",
            "fs.s3a.path.style.access=true",
            // Only this one, since the default list ends by asking a cloud's metadata service.
            "fs.s3a.aws.credentials.provider=org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "fs.s3a.access.key=alice",
            "fs.s3a.secret.key=open-sesame",
            "bobbin.driver.memory=512m",
            "bobbin.executor.memory=512m")
        .forEach(setting -> command.addAll(List.of("--conf", setting)));
    return bobbin.start(command.toArray());
  }

  private Process startServer() throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                "weed",
                "server",
                "-dir=" + folder,
                "-ip=" + LOOPBACK,
                "-ip.bind=" + LOOPBACK,
                "-master.telemetry=false",
                "-master.volumeSizeLimitMB=64",
                "-s3",
                "-s3.ip.bind=" + LOOPBACK,
                "-s3.config=" + Files.writeString(folder.resolve("s3.json"), IDENTITIES),
                "-s3.port.iceberg=0"));
    Map.of("master", freePort(), "volume", freePort(), "filer", filerPort, "s3", s3Port)
        .forEach(
            (part, port) ->
                command.addAll(
                    List.of(
                        "-" + part + ".port=" + port, "-" + part + ".port.grpc=" + freePort())));
    return new ProcessBuilder(command)
        .directory(folder.toFile())
        .redirectErrorStream(true)
        .redirectOutput(Path.of("target/seaweedfs.log").toFile())
        .start();
  }

  /** Stores an object in the bucket {@code data}, once the server is up. */
  private void put(String key, String text) {
    HttpRequest request =
        HttpRequest.newBuilder(
                URI.create("http://" + LOOPBACK + ":" + filerPort + "/buckets/data/" + key))
            .PUT(HttpRequest.BodyPublishers.ofString(text))
            .build();
    HttpClient client = HttpClient.newHttpClient();
    await()
        .atMost(Duration.ofMinutes(2))
        .ignoreExceptionsInstanceOf(IOException.class)
        .until(
            () -> {
              new Socket(LOOPBACK, s3Port).close();
              return client.send(request, HttpResponse.BodyHandlers.discarding()).statusCode()
                  == 201;
            });
  }
}
