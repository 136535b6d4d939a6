package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.cli.internal.Home;
import dev.bobbin.job.JobMain;
import dev.bobbin.testing.BobbinCluster;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.client.api.YarnClient;

/** Runs {@code bin/bobbin} as a process, as a user would. */
record Bobbin(Path home, Map<String, String> environment) {
  static final Path CHECKOUT = Path.of(System.getProperty("bobbin.checkout"));
  static final Home HOME = new Home(CHECKOUT.resolve("cli/target/home"));
  static final String TEST_JAR = System.getProperty("bobbin.test.jar");
  private static final Duration TIMEOUT = Duration.ofMinutes(10);

  /** A command that was started. Its two streams go to files. */
  record Run(Process process, Path stdout, Path stderr) {
    String out() {
      return read(stdout);
    }

    String err() {
      return read(stderr);
    }

    List<String> lines() {
      return out().lines().toList();
    }

    Run exitsWith(int status) throws InterruptedException {
      if (!process.waitFor(TIMEOUT.toSeconds(), SECONDS)) {
        process.destroy();
        throw new AssertionError("Still running:\n" + err());
      }
      assertThat(process.exitValue()).as(this::err).isEqualTo(status);
      return this;
    }
  }

  Bobbin(Map<String, String> environment) {
    this(HOME.root(), environment);
  }

  static Bobbin on(BobbinCluster cluster) {
    return new Bobbin(Map.of("HADOOP_CONF_DIR", cluster.confDir().toString()));
  }

  Bobbin from(Path otherHome) {
    return new Bobbin(otherHome, environment).withoutClassCache();
  }

  /** Spares the CPU time of making archives that no later command would use. */
  Bobbin withoutClassCache() {
    return with("XDG_CACHE_HOME", "/dev/null");
  }

  Bobbin as(String user) {
    return with("HADOOP_USER_NAME", user);
  }

  Bobbin with(String variable, String value) {
    Map<String, String> changed = new HashMap<>(environment);
    changed.put(variable, value);
    return new Bobbin(home, changed);
  }

  /** Checks that an embedded cluster has left no file and no process. */
  static void assertNothingLeftOf(Path temporaryFolder) {
    assertThat(temporaryFolder).isEmptyDirectory();
    assertThat(
            ProcessHandle.allProcesses().flatMap(process -> process.info().commandLine().stream()))
        .noneMatch(command -> command.contains(temporaryFolder.toString()));
  }

  static YarnClient yarnOf(Configuration conf) {
    YarnClient yarn = YarnClient.createYarnClient();
    yarn.init(conf);
    yarn.start();
    return yarn;
  }

  static Bobbin withoutCluster(Path temporaryFolder) {
    return new Bobbin(Map.of("TMPDIR", temporaryFolder.toString()));
  }

  Run start(Object... arguments) throws IOException {
    List<String> command = new ArrayList<>(List.of(home.resolve("bin/bobbin").toString()));
    Arrays.stream(arguments).map(String::valueOf).forEach(command::add);
    Path folder =
        Files.createTempDirectory(
            Files.createDirectories(Path.of("target/runs").toAbsolutePath()), "run");
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectOutput(folder.resolve("stdout").toFile())
            .redirectError(folder.resolve("stderr").toFile());
    builder.environment().keySet().removeIf(name -> name.startsWith("HADOOP_"));
    builder.environment().put("LC_ALL", "C");
    builder.environment().put("XDG_CACHE_HOME", Path.of("target/cache").toAbsolutePath() + "");
    builder.environment().putAll(environment);
    return new Run(builder.start(), folder.resolve("stdout"), folder.resolve("stderr"));
  }

  Run succeeds(Object... arguments) throws IOException, InterruptedException {
    return start(arguments).exitsWith(0);
  }

  Run submit(Class<? extends JobMain> job, Object... options) throws IOException {
    return start(
        Stream.concat(Stream.of("submit", TEST_JAR, "--class", job.getName()), Stream.of(options))
            .toArray());
  }

  /** Reads bytes as ISO 8859-1, so that any compare exactly. */
  static String read(Path file) {
    try {
      return Files.readString(file, ISO_8859_1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns an output folder's parts, joined in name order. */
  static String parts(Path folder) {
    return filesUnder(folder).stream()
        .filter(file -> file.getFileName().toString().startsWith("part-"))
        .sorted()
        .map(Bobbin::read)
        .collect(joining());
  }

  /** Returns the numbers of a {@code --report}. */
  static Map<String, Long> counters(Path report) {
    return Pattern.compile("\"(\\w+)\": (\\d+)")
        .matcher(read(report))
        .results()
        .collect(toMap(match -> match.group(1), match -> Long.valueOf(match.group(2))));
  }
}
