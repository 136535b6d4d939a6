package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.service.internal.front.spark.auth.Security;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URL;
import java.util.OptionalInt;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/** The address and the security settings of Spark's port. */
record SparkSettings(InetSocketAddress address, Security security) {
  /** Spark's own service takes settings from this file too, so an operator's may be there. */
  private static final String OVERLAY = "spark-shuffle-site.xml";

  /** Reads the settings, or returns null if no port is set for Spark. */
  static @Nullable SparkSettings read(Configuration nodeManager, InetAddress host) {
    OptionalInt port = Settings.SPARK_PORT.get(nodeManager);
    if (port.isEmpty()) {
      return null;
    }
    Configuration conf = new Configuration(nodeManager);
    URL overlay = nodeManager.getResource(OVERLAY);
    if (overlay != null) {
      Configuration file = new Configuration(false);
      file.addResource(overlay);
      file.forEach(setting -> conf.set(setting.getKey(), setting.getValue()));
    }
    return new SparkSettings(new InetSocketAddress(host, port.getAsInt()), Security.read(conf));
  }
}
