package dev.bobbin.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.cli.internal.Home;
import dev.bobbin.it.jobs.GatedJob;
import dev.bobbin.it.jobs.Gates.Gate;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Upgrades every node under a job of the previous release, as the manual says to. The release is
 * the last one that the changelog names, and is built from the checkout's history.
 */
@Tag("heavy")
class UpgradeIT {
  private static final List<Integer> NODES = List.of(5, 6, 7);

  @TempDir Path folder;

  @Test
  void aJobOfThePreviousReleaseRunsNoTaskAgainWhileItsNodesRestartOnTheNewJar() throws Exception {
    Path built = buildPreviousRelease();
    try (Daemons daemons = new Daemons()) {
      Home previous = new Home(daemons.install(built));
      Path jar = Files.copy(previous.serviceJar(), daemons.folder().resolve("service.jar"));
      RealCluster cluster =
          new RealCluster(
              daemons,
              // Containers of earlier releases may not act as the job's user.
              new Hdfs(daemons, Map.of(), Map.of("dfs.permissions.enabled", "false")),
              NODES,
              Map.of(
                  "yarn.nodemanager.aux-services.bobbin.classpath",
                  jar.toString(),
                  // Their JVMs may not pass this check either.
                  YarnConfiguration.NM_VMEM_CHECK_ENABLED,
                  "false",
                  "bobbin.home-on-nodes",
                  previous.root().toString()));
      GatedRun job =
          new GatedRun(
              cluster, cluster.bobbin().from(previous.root()), 3, folder, "--level", "DISK_ONLY");

      // One node changes in mid-write, one between two stages, and one in mid-fetch.
      List<Gate> gates = List.of(Gate.MAP, Gate.BETWEEN, Gate.REDUCE);
      for (int i = 0; i < gates.size(); i++) {
        Gate gate = gates.get(i);
        int node = NODES.get(i);
        job.runUpTo(gate, gate == Gate.BETWEEN ? 1 : 3);
        assertThat(cluster.blockFiles(node)).isNotEmpty();
        Path next = Files.copy(Bobbin.HOME.serviceJar(), daemons.folder().resolve("next.jar"));
        Files.move(next, jar, StandardCopyOption.ATOMIC_MOVE);
        cluster.killNodeManager(node);
        job.open(gate);
        cluster.startNode(node);
      }

      assertThat(job.finish()).containsEntry("tasksRerun", 0L);
      assertThat(job.visits(Gate.LOAD)).hasSize(GatedJob.MAPS);
      assertThat(job.visits(Gate.MAP)).hasSize(GatedJob.MAPS);
      await()
          .atMost(Duration.ofMinutes(1))
          .untilAsserted(() -> assertThat(NODES).flatMap(cluster::blockFiles).isEmpty());
    }
  }

  /** Returns the folder that its command runs from. */
  private static Path buildPreviousRelease() throws IOException, InterruptedException {
    String commit =
        Files.readAllLines(Bobbin.CHECKOUT.resolve("CHANGELOG.md")).stream()
            .filter(line -> line.startsWith("## From "))
            .findFirst()
            .orElseThrow()
            .substring("## From ".length());
    Path source = Files.createDirectories(Path.of("target", "release-" + commit).toAbsolutePath());
    run(
        source,
        "git",
        "-C",
        Bobbin.CHECKOUT.toString(),
        "archive",
        "-o",
        source + "/source.tar",
        commit);
    run(source, "tar", "xf", "source.tar");
    run(
        source,
        "./mvnw",
        "-B",
        "-q",
        "-DskipTests",
        "-Drelease.skip",
        "-pl",
        "cli",
        "-am",
        "package");
    return source.resolve("cli/target/home");
  }

  private static void run(Path directory, String... command)
      throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(command).directory(directory.toFile()).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
  }
}
