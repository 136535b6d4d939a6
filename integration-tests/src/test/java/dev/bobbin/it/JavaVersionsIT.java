package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The README's job on each JDK, which then runs the command, the embedded cluster with the service,
 * and the containers. {@code -Dother.jdks} lists the homes of those beside this one, between
 * colons.
 */
class JavaVersionsIT {
  static Stream<String> homes() {
    String homes = System.getProperty("java.home") + ":" + System.getProperty("other.jdks", "");
    return Stream.of(homes.split(":"));
  }

  @ParameterizedTest
  @MethodSource("homes")
  void theSmallestContainersRunItWithNoWarningAndPassTheVirtualMemoryCheck(
      String home, @TempDir Path folder) throws Exception {
    Path out = folder.resolve("out");

    Bobbin.Run run =
        Bobbin.withoutCluster(folder)
            .with("JAVA_HOME", home)
            .withoutClassCache()
            .succeeds(
                "run",
                "pagerank",
                PlainPageRank.DEBIAN,
                "--out",
                out,
                "--executor-memory",
                "256m",
                "--conf",
                "bobbin.driver.memory=256m",
                "--conf",
                "yarn.nodemanager.vmem-check-enabled=true",
                "--conf",
                "yarn.nodemanager.container-monitor.interval-ms=500");

    PlainPageRank.assertRanks(Bobbin.parts(out), PlainPageRank.linksOf(PlainPageRank.DEBIAN), 10);
    assertThat(run.err()).doesNotContain("WARNING", "Executor container", "takes over");
  }
}
