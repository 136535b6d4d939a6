package dev.bobbin.cli.internal;

import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Overrides Hadoop's default settings, and keeps those that a user or site has set. */
final class Defaults {
  private Defaults() {}

  static Configuration with(Configuration base, Map<String, String> defaults) {
    Configuration conf = new YarnConfiguration(base);
    defaults.forEach(
        (key, value) -> {
          String[] sources = conf.getPropertySources(key);
          if (sources == null || sources[sources.length - 1].endsWith("-default.xml")) {
            conf.set(key, value);
          }
        });
    return conf;
  }
}
