package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.settings.Setting;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.service.internal.front.spark.auth.Security;
import dev.bobbin.service.internal.front.spark.auth.SparkTls;
import dev.bobbin.service.internal.runtime.ServiceName;
import dev.bobbin.service.internal.runtime.ServiceSettings;
import io.netty.handler.ssl.SslContext;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URL;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * One port for Spark.
 *
 * @param portKey the setting that has chosen it
 * @param tls null for none
 * @param name whose recovery folder may have what Spark's own service has recorded
 * @param warnings about settings that have no effect
 */
record SparkSettings(
    InetSocketAddress address,
    Setting<?> portKey,
    Security security,
    @Nullable SslContext tls,
    ServiceName name,
    List<String> warnings) {
  static final Setting<Integer> SPARKS_PORT =
      Setting.number("spark.shuffle.service.port", 7337, 1, 65535);

  /** Spark's own service takes settings from this file too, so an operator's may be there. */
  static final String OVERLAY = "spark-shuffle-site.xml";

  /** Returns one port for each of the service's names that serves Spark. */
  static List<SparkSettings> readAll(ServiceSettings node) {
    InetAddress host = node.address().getAddress();
    List<SparkSettings> ports = new ArrayList<>();
    OptionalInt chosen = Settings.SPARK_PORT.get(node.conf());
    if (chosen.isPresent() || node.name().startsWith("spark")) {
      ports.add(read(new ServiceName(SparkFront.NAME, node.conf(), node.recovery()), host, chosen));
    }
    node.namesOf(SparkFront.NAME).forEach(name -> ports.add(read(name, host, OptionalInt.empty())));
    Set<Integer> taken = new HashSet<>();
    for (SparkSettings port : ports) {
      if (!taken.add(port.address().getPort())) {
        throw new IllegalArgumentException(
            "Two of Spark's service names have the port %d. Give each its %s, in a %s on that name's class path."
                .formatted(port.address().getPort(), SPARKS_PORT.key(), OVERLAY));
      }
    }
    return ports;
  }

  private static SparkSettings read(ServiceName name, InetAddress host, OptionalInt chosen) {
    Configuration conf = new Configuration(name.conf());
    URL overlay = conf.getResource(OVERLAY);
    if (overlay != null) {
      Configuration file = new Configuration(false);
      file.addResource(overlay);
      file.forEach(setting -> conf.set(setting.getKey(), setting.getValue()));
    }
    int port = chosen.orElseGet(() -> SPARKS_PORT.get(conf));
    return new SparkSettings(
        new InetSocketAddress(host, port),
        chosen.isPresent() ? Settings.SPARK_PORT : SPARKS_PORT,
        Security.read(conf),
        SparkTls.read(conf),
        name,
        IgnoredSettings.in(conf, port));
  }

  /** Returns the authentication and encryption, in words. */
  String protection() {
    return security + (tls == null ? "" : ", over TLS");
  }
}
