package dev.bobbin.cli.internal;

import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.settings.UnknownKeys;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The options of every command that talks to YARN. Such a command's help is not sorted. */
@Command(sortOptions = false)
final class CommonOptions {
  @Option(
      names = "--conf",
      paramLabel = "KEY=VALUE",
      description = "A setting of Bobbin's or Hadoop's. May be repeated.")
  Map<String, String> settings = new LinkedHashMap<>();

  @Option(names = "--verbose", description = "Show Hadoop's log too.")
  boolean verbose;

  /** Writes the settings into a configuration, and checks all of Bobbin's in it. */
  void applyTo(Configuration conf, Terminal terminal) {
    settings.forEach(conf::set);
    UnknownKeys.in(conf).forEach(warning -> terminal.notice("bobbin: warning: " + warning));
    Settings.ALL.forEach(setting -> setting.get(conf));
    UserGroupInformation.setConfiguration(conf);
  }
}
