package dev.bobbin.service.internal.front.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.service.BobbinService;
import dev.bobbin.service.internal.runtime.ServiceName;
import dev.bobbin.service.internal.runtime.ServiceSettings;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SparkSettingsTest {
  private final Configuration conf = new Configuration(false);
  @TempDir Path folder;

  /** YARN gives a service's configuration that service's class loader. */
  @Test
  void sparksOwnFileOnTheClassPathComesFirst() throws IOException {
    Files.writeString(
        folder.resolve("spark-shuffle-site.xml"),
        "<configuration><property><name>spark.authenticate</name><value>true</value></property></configuration>");
    conf.set("spark.authenticate", "false");
    assertThat(portsOf("spark_shuffle").get(0).security().authenticates()).isFalse();

    try (URLClassLoader classPath = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      conf.setClassLoader(classPath);
      assertThat(portsOf("spark_shuffle").get(0).security().authenticates()).isTrue();
    }
  }

  @Test
  void theNameDecidesWhetherSparkIsServedAndBobbinsKeyWins() {
    assertThat(portsOf("bobbin")).isEmpty();
    assertThat(portsOf("spark_shuffle").get(0).address().getPort()).isEqualTo(7337);
    conf.set("spark.shuffle.service.port", "7447");
    assertThat(portsOf("spark3_shuffle").get(0).address().getPort()).isEqualTo(7447);
    assertThat(portsOf("spark3_shuffle").get(0).warnings()).isEmpty();

    conf.set("bobbin.spark.port", "7557");

    assertThat(portsOf("bobbin").get(0).address().getPort()).isEqualTo(7557);
    assertThat(portsOf("spark_shuffle").get(0).warnings())
        .containsExactly(
            "spark.shuffle.service.port is ignored. Its counterpart is bobbin.spark.port.");
  }

  @Test
  void withoutRecoveryTheNameComesFromYarnsList() {
    conf.set("yarn.nodemanager.aux-services", "mapreduce_shuffle, spark_shuffle");
    conf.set("yarn.nodemanager.aux-services.spark_shuffle.class", BobbinService.class.getName());
    assertThat(SparkSettings.readAll(ServiceSettings.read(conf, List.of(folder), null))).hasSize(1);
  }

  @Test
  void eachIgnoredSettingGetsOneWarning() {
    conf.set("spark.shuffle.io.serverThreads", "128");
    conf.set("spark.shuffle.io.backLog", "8192");
    conf.set("spark.authenticate", "true");
    assertThat(portsOf("spark_shuffle").get(0).warnings())
        .containsExactly(
            "spark.shuffle.io.backLog is ignored. It has no counterpart in Bobbin.",
            "spark.shuffle.io.serverThreads is ignored. Its counterpart is bobbin.service.disk-threads.");
  }

  @Test
  void twoNamesMayNotShareAPort() {
    ServiceSettings node =
        nodeNamed("spark_shuffle")
            .withOtherNames(List.of(new ServiceName(SparkFront.NAME, conf, null)));
    assertThatThrownBy(() -> SparkSettings.readAll(node))
        .hasMessageContaining("have the port 7337");
  }

  private ServiceSettings nodeNamed(String name) {
    return ServiceSettings.read(conf, List.of(folder), folder.resolve(name));
  }

  private List<SparkSettings> portsOf(String name) {
    return SparkSettings.readAll(nodeNamed(name));
  }
}
