package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.configuration;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.OutputStream;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Hadoop's daemons as processes, which share a folder, a configuration and names for loopback
 * addresses.
 */
final class Daemons implements AutoCloseable {
  private static final String JARS = System.getProperty("hadoop.daemons") + "/*";
  private static final int HOSTS = 8;

  private final Path folder;
  private final Map<String, Process> running = new LinkedHashMap<>();

  /** Containers that have outlived their NodeManager. */
  private final Map<String, List<ProcessHandle>> orphans = new HashMap<>();

  Daemons() throws IOException {
    folder = Files.createTempDirectory(Path.of("target").toAbsolutePath(), "daemons");
    Files.createDirectory(confDir());
    List<String> hosts =
        new ArrayList<>(List.of("127.0.0.1 localhost " + InetAddress.getLocalHost().getHostName()));
    IntStream.rangeClosed(2, HOSTS).forEach(host -> hosts.add("127.0.0." + host + " node" + host));
    Files.write(folder.resolve("hosts"), hosts);
    Files.writeString(
        confDir().resolve("log4j.properties"),
        """
        log4j.rootLogger=INFO,out
        log4j.appender.out=org.apache.log4j.ConsoleAppender
        log4j.appender.out.layout=org.apache.log4j.PatternLayout
        log4j.appender.out.layout.ConversionPattern=%d %p %c{1}: %m%n
        """);
  }

  Path folder() {
    return folder;
  }

  Path confDir() {
    return folder.resolve("conf");
  }

  /** What daemons, containers and commands all need. */
  Map<String, String> environment() {
    return Map.of(
        "HADOOP_CONF_DIR", confDir().toString(),
        "JAVA_HOME", System.getProperty("java.home"),
        "JAVA_TOOL_OPTIONS",
            "-Djdk.net.hosts.file="
                + folder.resolve("hosts")
                + " -Djava.security.krb5.conf="
                + folder.resolve("krb5.conf"));
  }

  void configure(String file, Map<String, String> settings) throws IOException {
    try (OutputStream out = Files.newOutputStream(confDir().resolve(file))) {
      configuration(settings).writeXml(out);
    }
  }

  /** The command is what follows {@code java}. Output goes to the log of this name. */
  Process start(String name, Object... command) throws IOException {
    List<String> words =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx384m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "--add-opens=java.base/java.lang=ALL-UNNAMED",
                "-Djava.io.tmpdir=" + Files.createDirectories(folder.resolve("tmp")),
                "-cp",
                confDir() + ":" + JARS));
    Arrays.stream(command).map(String::valueOf).forEach(words::add);
    ProcessBuilder builder =
        new ProcessBuilder(words)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(log(name).toFile()));
    builder.environment().putAll(environment());
    running.put(name, builder.start());
    return running.get(name);
  }

  boolean isRunning(String name) {
    return running.containsKey(name) && running.get(name).isAlive();
  }

  /** Fails at once if the daemon exits. */
  void awaitPort(String name, String address, int port) {
    await(name + " on port " + port)
        .atMost(Duration.ofMinutes(3))
        .ignoreException(ConnectException.class)
        .failFast(name + " has exited; see " + log(name), () -> !isRunning(name))
        .until(
            () -> {
              new Socket(address, port).close();
              return true;
            });
  }

  /** As {@code kill -9}: its children keep running. */
  void kill(String name) {
    Process daemon = running.remove(name);
    if (daemon != null) {
      orphans
          .computeIfAbsent(name, same -> new ArrayList<>())
          .addAll(daemon.descendants().toList());
      daemon.destroyForcibly().onExit().join();
    }
  }

  /** As a power cut. */
  void killWithChildren(String name) {
    kill(name);
    for (ProcessHandle orphan : orphans.getOrDefault(name, List.of())) {
      Stream.concat(orphan.descendants(), Stream.of(orphan))
          .toList()
          .forEach(ProcessHandle::destroyForcibly);
    }
    orphans.remove(name);
  }

  Path log(String name) {
    return folder.resolve(name + ".log");
  }

  @Override
  public void close() {
    Stream.concat(running.keySet().stream(), orphans.keySet().stream())
        .toList()
        .forEach(this::killWithChildren);
  }
}
