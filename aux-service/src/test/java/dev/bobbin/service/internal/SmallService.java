package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.configuration;
import static dev.bobbin.protocol.testing.Fixtures.retainedHeap;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.format.ServiceData;
import dev.bobbin.service.internal.runtime.NodeRuntime;
import dev.bobbin.service.internal.runtime.ServiceSettings;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/**
 * A service in a JVM of its own. It takes YARN's events as lines, and answers each with what it
 * holds.
 */
final class SmallService {
  /**
   * What the process holds once its garbage is collected. The pool is part of the direct memory.
   */
  record Usage(
      long port,
      long heap,
      long direct,
      long pool,
      long buffers,
      long descriptors,
      long connections) {
    static Usage parse(String line) {
      long[] numbers = Arrays.stream(line.split(" ")).mapToLong(Long::parseLong).toArray();
      return new Usage(
          numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], numbers[5], numbers[6]);
    }
  }

  private SmallService() {}

  public static void main(String[] args) throws IOException {
    Path folder = Path.of(args[0]);
    try (NodeRuntime server =
            TestNode.start(
                ServiceSettings.read(
                    configuration(TestNode.defaults()),
                    List.of(folder),
                    Files.createDirectory(folder.resolve("recovery"))));
        BufferedReader events = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      for (String event; (event = events.readLine()) != null; ) {
        if (event.startsWith("+")) {
          server.applicationStarted(
              NodeRuntime.MAIN_SERVICE,
              event.substring(1),
              "",
              ServiceData.encode(TestNode.SECRET));
        } else if (event.startsWith("-")) {
          server.applicationStopped(event.substring(1));
        }
        long heap = retainedHeap();
        long direct =
            ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .mapToLong(BufferPoolMXBean::getMemoryUsed)
                .sum();
        System.out.println(
            server.port()
                + " "
                + heap
                + " "
                + direct
                + " "
                + server.bufferMemory()
                + " "
                + server.buffersInUse()
                + " "
                + new File("/proc/self/fd").list().length
                + " "
                + server.load().connections());
      }
    }
  }
}
