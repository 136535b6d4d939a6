package dev.bobbin.job.internal.yarn;

import dev.bobbin.protocol.internal.settings.Settings;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;

/** Tells, before a job has named its input, whether it may matter where its executors run. */
final class InputLocality {
  /** File systems whose data is as near to one node as to another. */
  private static final Set<String> WITHOUT_HOSTS =
      Set.of("file", "s3a", "gs", "abfs", "abfss", "wasb", "wasbs", "oss");

  private static final Pattern SCHEME = Pattern.compile("([a-z][a-z0-9]*):/");

  private InputLocality() {}

  static boolean mayMatter(Configuration conf, List<String> arguments) {
    String defaultScheme = FileSystem.getDefaultUri(conf).getScheme();
    Stream<String> named =
        arguments.stream()
            .flatMap(argument -> SCHEME.matcher(argument).results())
            .map(match -> match.group(1));
    return !Settings.LOCALITY_WAIT.get(conf).isZero()
        && !Stream.concat(Stream.of(defaultScheme), named).allMatch(WITHOUT_HOSTS::contains);
  }
}
