package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.fileNamesUnder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.cli.internal.EmbeddedCluster;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** A three-node cluster that commands reach through {@code HADOOP_CONF_DIR}. */
final class TestCluster implements AutoCloseable {
  private final EmbeddedCluster cluster;
  private final Path confDir;
  private final YarnClient yarn = YarnClient.createYarnClient();

  /**
   * Gives tests the one cluster that they share, and checks after each that it left nothing on
   * disk.
   */
  static final class Shared implements ParameterResolver, AfterEachCallback {
    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
      return parameter.getParameter().getType() == TestCluster.class;
    }

    @Override
    public TestCluster resolveParameter(ParameterContext parameter, ExtensionContext context) {
      return cluster(context);
    }

    @Override
    public void afterEach(ExtensionContext context) {
      cluster(context).awaitNothingOnDisk();
    }

    private static TestCluster cluster(ExtensionContext context) {
      return context
          .getRoot()
          .getStore(ExtensionContext.Namespace.GLOBAL)
          .computeIfAbsent(TestCluster.class, type -> new TestCluster(Map.of()), TestCluster.class);
    }
  }

  TestCluster(Map<String, String> settings) {
    Configuration base = new YarnConfiguration();
    // Most jobs are over before optimizing would pay.
    base.set("bobbin.java-options", "-XX:TieredStopAtLevel=1");
    settings.forEach(base::set);
    try {
      cluster =
          new EmbeddedCluster(Bobbin.HOME, base, new EmbeddedCluster.Shape(3, 1536, "default"));
      confDir = Files.createTempDirectory(Path.of("target").toAbsolutePath(), "hadoop conf");
      try (OutputStream site = Files.newOutputStream(confDir.resolve("yarn-site.xml"))) {
        conf().writeXml(site);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    yarn.init(conf());
    yarn.start();
  }

  Bobbin bobbin() {
    return new Bobbin(Map.of("HADOOP_CONF_DIR", confDir.toString()));
  }

  Configuration conf() {
    return cluster.clientConfiguration();
  }

  Path confDir() {
    return confDir;
  }

  YarnClient yarn() {
    return yarn;
  }

  List<String> blockFiles() {
    return cluster.localDirs().stream()
        .flatMap(dir -> fileNamesUnder(dir.resolve("bobbin")).stream())
        .toList();
  }

  void awaitNothingOnDisk() {
    Stream<Path> staging = Stream.of(Path.of(URI.create(Settings.STAGING_DIR.get(conf()))));
    List<Path> folders =
        Stream.concat(staging, cluster.localDirs().stream().map(dir -> dir.resolve("bobbin")))
            .filter(Files::exists)
            .toList();
    await()
        .atMost(Duration.ofSeconds(60))
        .untilAsserted(
            () -> assertThat(folders).allSatisfy(folder -> assertThat(folder).isEmptyDirectory()));
  }

  @Override
  public void close() throws IOException {
    yarn.close();
    cluster.close();
  }
}
