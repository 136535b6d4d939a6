package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.fileNamesUnder;
import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;
import static org.awaitility.Awaitility.await;

import dev.bobbin.it.jobs.BroadcastJob;
import dev.bobbin.it.jobs.ComingAndGoingJob;
import dev.bobbin.it.jobs.EchoJob;
import dev.bobbin.it.jobs.EndlessJob;
import dev.bobbin.it.jobs.ExitingExecutorJob;
import dev.bobbin.it.jobs.FailingJob;
import dev.bobbin.it.jobs.IdentityKeysJob;
import dev.bobbin.it.jobs.SharedCacheJob;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.DayOfWeek;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/**
 * Jobs of a user's own, on three nodes. Each job checks what it sees, and prints what the test
 * asserts.
 */
@ExtendWith(TestCluster.Shared.class)
class StageRunnerIT {
  /** So large that no two fit on a node. */
  private static final String WHOLE_NODE = "1024m";

  @TempDir Path folder;
  private final Bobbin bobbin;

  StageRunnerIT(TestCluster cluster) {
    bobbin = cluster.bobbin();
  }

  @Test
  void aCachedPartitionIsComputedOnceAndThenReadFromAnotherExecutor() throws Exception {
    Path report = folder.resolve("report.json");
    List<String> lines =
        bobbin
            .submit(SharedCacheJob.class, "--executor-memory", WHOLE_NODE, "--report", report)
            .exitsWith(0)
            .lines();
    assertThat(lines)
        .containsExactly("executors 2", "computations 4", "read from another executor 4");
    assertThat(Bobbin.counters(report))
        .contains(
            entry("cacheMisses", 4L),
            entry("cacheHits", 16L),
            entry("tasksRerun", 0L),
            entry("evictions", 0L));
  }

  @Test
  void diskBlocksAndShuffleOutputAreReadAfterTheirExecutorHasExited() throws Exception {
    Bobbin.Run run = bobbin.submit(ExitingExecutorJob.class, "--executors", 1).exitsWith(0);
    assertThat(run.lines())
        .containsExactly("a new executor reads 3 blocks and 3 map outputs of the old one");
    assertThat(run.err()).contains("ended with exit status 7");
  }

  @Test
  void idleExecutorsAreGivenBackAndTheirCacheOutlivesThem() throws Exception {
    assertThat(
            bobbin
                .submit(ComingAndGoingJob.class, "--conf", "bobbin.executor.idle-timeout=3s")
                .exitsWith(0)
                .lines())
        .containsExactly("on disk 4", "kept 4", "kept 0", "on disk 0", "bytes [0, 52, 0]");
  }

  @Test
  void theTasksOfAnExecutorShareOneCopyOfABroadcast() throws Exception {
    Path report = folder.resolve("report.json");
    assertThat(
            bobbin
                .submit(BroadcastJob.class, "--executor-cores", 3, "--report", report)
                .exitsWith(0)
                .lines())
        .containsExactly("copies 1, decoded 1", "copies 1, decoded 1");
    assertThat(Bobbin.counters(report).get("broadcastBytes"))
        .isBetween((long) BroadcastJob.BYTES, BroadcastJob.BYTES + 16L);
  }

  @Test
  void arrayAndEnumKeysGroupAcrossExecutors() throws Exception {
    Path report = folder.resolve("report.json");
    assertThat(
            bobbin
                .submit(
                    IdentityKeysJob.class,
                    "--executor-memory",
                    WHOLE_NODE,
                    "--partitions",
                    5,
                    "--report",
                    report)
                .exitsWith(0)
                .lines())
        .containsExactlyInAnyOrderElementsOf(
            Arrays.stream(DayOfWeek.values())
                .flatMap(day -> Stream.of("bytes " + day, "enum " + day))
                .map(key -> key + ": 6 values from 2 executors")
                .toList());
    Map<String, Long> counters = Bobbin.counters(report);
    assertThat(counters.get("shuffleBytesRemote"))
        .isPositive()
        .isLessThan(counters.get("shuffleBytesWritten"));
  }

  @Test
  void aTasksExceptionReachesTheTerminalAndTheEarlierOutputStays() throws Exception {
    Path earlier =
        Files.writeString(
            Files.createDirectory(folder.resolve("out")).resolve("part-00000"), "earlier");
    Bobbin.Run run =
        bobbin
            .submit(FailingJob.class, "--out", earlier.getParent(), "--overwrite", "--", 99)
            .exitsWith(1);
    assertThat(run.err())
        .contains(
            "Task 1 of 'write' failed 4 times",
            "java.lang.IllegalStateException: attempt 0 gives up",
            "\tat " + FailingJob.class.getName())
        .doesNotContain("INFO", "WARN");
    assertThat(filesUnder(folder)).containsExactly(earlier);
    assertThat(earlier).hasContent("earlier");
  }

  @Test
  void aTaskThatIsTriedAgainWritesItsPartOnce() throws Exception {
    Path out = Files.createDirectory(folder.resolve("out"));
    Files.writeString(out.resolve("part-00009"), "stale");
    Path report = folder.resolve("report.json");
    bobbin
        .submit(FailingJob.class, "--out", out, "--overwrite", "--report", report, "--", 2)
        .exitsWith(0);
    assertThat(fileNamesUnder(out))
        .containsExactlyInAnyOrder("part-00000", "part-00001", "_SUCCESS");
    assertThat(Bobbin.parts(out)).isEqualTo("task 0, attempt 0\ntask 1, attempt 2\n");
    assertThat(Bobbin.counters(report)).containsEntry("tasksRerun", 2L);
  }

  @Test
  void argumentsSettingsFilesAndJarsReachTheJobAsTheyWereTyped() throws Exception {
    String awkward = "$(touch pwned) `id` \"é\" 'x' {{HOME}} <LOG_DIR> \\";
    Path file = Files.writeString(folder.resolve("it's a file é.txt"), "from the file");
    Path jar = folder.resolve("$extra `lib`.jar");
    try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
      out.putNextEntry(new JarEntry("greeting.txt"));
      out.write("from the JAR".getBytes(UTF_8));
    }
    Bobbin.Run run =
        bobbin
            .submit(
                EchoJob.class,
                "--files",
                file,
                "--jars",
                jar,
                "--conf",
                "my.key=" + awkward,
                "--conf",
                "bobbin.java-options=-Dmy.property='a $b'",
                "--executors",
                1,
                "--",
                file.getFileName(),
                awkward,
                "--out",
                "")
            .exitsWith(0);
    assertThat(Files.readAllLines(run.stdout()))
        .containsExactly(awkward, "--out", "", awkward, "from the file", "from the JAR", "a $b");
  }

  @Test
  void aDetachedJobFinishesAndCleansUpByItself(TestCluster cluster) throws Exception {
    Path out = folder.resolve("out");
    ApplicationId id =
        ApplicationId.fromString(
            bobbin
                .submit(FailingJob.class, "--detach", "--out", out, "--", 0)
                .exitsWith(0)
                .out()
                .strip());
    await()
        .atMost(Duration.ofMinutes(2))
        .until(
            () ->
                cluster.yarn().getApplicationReport(id).getFinalApplicationStatus()
                    == FinalApplicationStatus.SUCCEEDED);
    assertThat(Bobbin.parts(out)).hasLineCount(2);
  }

  @Test
  void stoppingTheCommandKillsTheApplication(TestCluster cluster) throws Exception {
    Bobbin.Run run = bobbin.submit(EndlessJob.class, "--executors", 1);
    await().atMost(Duration.ofMinutes(2)).until(() -> run.out().contains("running"));
    assertThat(cluster.blockFiles()).isNotEmpty();
    run.process().destroy();
    run.exitsWith(143);
    ApplicationId id =
        ApplicationId.fromString(
            run.err().lines().findFirst().orElseThrow().replace("Submitted ", ""));
    assertThat(cluster.yarn().getApplicationReport(id).getYarnApplicationState())
        .isEqualTo(YarnApplicationState.KILLED);
  }

  @Test
  void aClusterWithoutTheServiceSaysHowToInstallIt() throws Exception {
    assertThat(
            bobbin
                .submit(EndlessJob.class, "--conf", "bobbin.service.name=absent")
                .exitsWith(1)
                .err())
        .contains("no aux service named 'absent'", "docs/install.md");
  }

  @Test
  void anExecutorLargerThanAnyNodeIsAnErrorAndNotAWait() throws Exception {
    assertThat(bobbin.submit(EndlessJob.class, "--executor-memory", "64g").exitsWith(1).err())
        .contains("Lower --executor-memory");
  }
}
