package dev.bobbin.service.internal.front.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SparkSettingsTest {
  /** YARN gives a service's configuration that service's class loader. */
  @Test
  void sparksOwnFileOnTheClassPathComesFirst(@TempDir Path folder) throws IOException {
    Files.writeString(
        folder.resolve("spark-shuffle-site.xml"),
        "<configuration><property><name>spark.authenticate</name><value>true</value></property></configuration>");
    Configuration conf = new Configuration(false);
    conf.set("bobbin.spark.port", "7337");
    conf.set("spark.authenticate", "false");
    assertThat(
            SparkSettings.read(conf, InetAddress.getLoopbackAddress()).security().authenticates())
        .isFalse();

    try (URLClassLoader classPath = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      conf.setClassLoader(classPath);
      assertThat(
              SparkSettings.read(conf, InetAddress.getLoopbackAddress()).security().authenticates())
          .isTrue();
    }
  }
}
