package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Stock MapReduce and Tez jobs on real daemons, with each name in a class loader of its own. */
@Tag("cluster")
@Tag("own-network")
class MapReduceIT {
  private static final List<Integer> NODES = List.of(5, 6);
  private static final Path TEZ_JARS =
      Bobbin.CHECKOUT.resolve("integration-tests/tez-jars/target/lib");
  private static final String EXAMPLES = "org.apache.hadoop.examples.ExampleDriver";
  private static final String TASK_OPTIONS =
      "-Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC --add-opens=java.base/java.lang=ALL-UNNAMED";

  private static Daemons daemons;
  private static RealCluster cluster;
  private static String mapReduceJars;

  @BeforeAll
  static void startCluster() throws Exception {
    daemons = new Daemons();
    mapReduceJars =
        daemons.install(Daemons.HADOOP_JARS)
            + "/*:"
            + daemons.install(Daemons.MAPREDUCE_JARS)
            + "/*";
    Map<String, String> site =
        new HashMap<>(RealCluster.deployed(daemons, "yarn-site-mapreduce.xml"));
    site.put(YarnConfiguration.NM_PMEM_MB, "1536");
    site.put(YarnConfiguration.NM_VMEM_CHECK_ENABLED, "false");
    cluster = new RealCluster(daemons, Hdfs.withHomes(daemons, Map.of()), NODES, site);
    configureJobs();
  }

  private static void configureJobs() throws IOException {
    Map<String, String> jobs = new HashMap<>();
    jobs.put("mapreduce.framework.name", "yarn");
    jobs.put("mapreduce.application.classpath", "$HADOOP_CONF_DIR:" + mapReduceJars);
    jobs.put("mapreduce.jobhistory.address", "");
    jobs.put("mapreduce.client.progressmonitor.pollinterval", "200");
    jobs.put("yarn.app.mapreduce.am.staging-dir", "/user/alice/staging");
    jobs.put("yarn.app.mapreduce.am.resource.mb", "512");
    jobs.put("yarn.app.mapreduce.am.command-opts", TASK_OPTIONS);
    jobs.put("yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms", "200");
    for (String task : List.of("map", "reduce")) {
      jobs.put("mapreduce." + task + ".memory.mb", "512");
      jobs.put("mapreduce." + task + ".java.opts", TASK_OPTIONS);
      jobs.put("mapreduce." + task + ".speculative", "false");
    }
    daemons.configure("mapred-site.xml", jobs);

    Map<String, String> tez = new HashMap<>();
    tez.put("tez.ignore.lib.uris", "true");
    tez.put(
        "tez.cluster.additional.classpath.prefix",
        "$HADOOP_CONF_DIR:" + daemons.install(TEZ_JARS) + "/*");
    tez.put("tez.staging-dir", "/user/alice/tez");
    tez.put("tez.am.tez-ui.webservice.enable", "false");
    // Or tasks would read their own node's files themselves.
    tez.put("tez.runtime.optimize.local.fetch", "false");
    tez.put("tez.runtime.io.sort.mb", "16");
    for (String role : List.of("am", "task")) {
      tez.put("tez." + role + ".resource.memory.mb", "512");
      tez.put("tez." + role + ".launch.cluster-default.cmd-opts", "");
      tez.put("tez." + role + ".launch.cmd-opts", TASK_OPTIONS);
    }
    daemons.configure("tez-site.xml", tez);
  }

  @AfterAll
  static void stopCluster() {
    daemons.close();
  }

  private static Process start(String log, String jars, Object... command) throws IOException {
    Stream<Object> options =
        Stream.of("-DHADOOP_USER_NAME=" + RealCluster.USER, "-cp", daemons.confDir() + ":" + jars);
    return daemons.start(log, Stream.concat(options, Stream.of(command)).toArray());
  }

  /** Returns what the job's client has printed. */
  private static String succeeds(String log, Process client) throws InterruptedException {
    assertThat(client.waitFor(5, MINUTES)).as("see %s", daemons.log(log)).isTrue();
    String printed = Bobbin.read(daemons.log(log));
    assertThat(client.exitValue()).as(printed).isZero();
    return printed;
  }

  private static String example(String log, Object... command) throws Exception {
    Object[] all = Stream.concat(Stream.of(EXAMPLES), Stream.of(command)).toArray();
    return succeeds(log, start(log, mapReduceJars, all));
  }

  @Test
  void teraSortGivesAllItsRowsInOrder() throws Exception {
    String generated = example("teragen", "teragen", "-Dmapreduce.job.maps=2", 100_000, "rows");
    assertThat(example("terasort", "terasort", "-Dmapreduce.job.reduces=2", "rows", "sorted"))
        .contains("Failed Shuffles=0", "Shuffled Maps =4");
    example("teravalidate", "teravalidate", "sorted", "report");

    long checksum = Long.parseLong(generated.replaceFirst("(?s).*CHECKSUM=([0-9]+).*", "$1"));
    try (FileSystem files = cluster.hdfs.as(RealCluster.USER)) {
      assertThat(Hdfs.parts(files, "report"))
          .isEqualTo("checksum\t" + Long.toHexString(checksum) + "\n");
    }
  }

  @Test
  void theDoctorTriesBothPorts() throws Exception {
    assertThat(cluster.bobbin().succeeds("doctor").lines())
        .contains(
            "MapReduce is served with job tokens on 2 nodes.",
            "Tez is served with job tokens on 2 nodes.",
            "2 of 2 running nodes are healthy.");
  }

  /** It takes long, since a reducer whose connection is refused sleeps for a minute. */
  @Tag("heavy")
  @Test
  void nodeManagersThatAreKilledInMidShuffleCostNoMap() throws Exception {
    example("teragen-8", "teragen", "-Dmapreduce.job.maps=8", 400_000, "rows-8");
    // With a slow start of 0 and room for them, reducers fetch while maps still run.
    Process sort =
        start(
            "terasort-8",
            mapReduceJars,
            EXAMPLES,
            "terasort",
            "-Dmapreduce.job.reduces=2",
            "-Dmapreduce.job.reduce.slowstart.completedmaps=0",
            "rows-8",
            "sorted-8");
    daemons.awaitLog("terasort-8", "Running job: ");
    String job =
        Bobbin.read(daemons.log("terasort-8")).replaceFirst("(?s).*Running job: job(\\S+).*", "$1");
    await()
        .atMost(Duration.ofMinutes(3))
        .until(() -> containerLogsOf(job).anyMatch(log -> log.contains("about to shuffle output")));

    NODES.forEach(cluster::killNodeManager);
    assertThat(containerLogsOf(job)).noneMatch(log -> log.contains("finalMerge called"));
    cluster.startNodes(List.of());

    assertThat(succeeds("terasort-8", sort))
        .contains("Launched map tasks=8", "Reduce output records=400000")
        .doesNotContain("Failed map tasks");
  }

  private static Stream<String> containerLogsOf(String job) {
    return NODES.stream()
        .map(node -> daemons.folder().resolve("node" + node + "/logs/application" + job))
        .flatMap(logs -> filesUnder(logs).stream())
        .map(Bobbin::read);
  }

  @ParameterizedTest
  @ValueSource(strings = {"mapreduce_shuffle", "tez_shuffle"})
  void tezCountsWordsAsCoreutilsDo(String service, @TempDir Path folder) throws Exception {
    Random random = new Random(1);
    Path words =
        Files.write(
            folder.resolve("words"),
            Stream.generate(() -> "w" + random.nextInt(1 + random.nextInt(5000)))
                .limit(50_000)
                .toList());
    Process coreutils =
        new ProcessBuilder("sh", "-c", "sort | uniq -c").redirectInput(words.toFile()).start();
    List<String> expected =
        coreutils
            .inputReader(UTF_8)
            .lines()
            .map(line -> line.replaceFirst(" *([0-9]+) (.*)", "$2\t$1"))
            .toList();

    try (FileSystem files = cluster.hdfs.as(RealCluster.USER)) {
      files.copyFromLocalFile(
          new org.apache.hadoop.fs.Path(words.toUri()), new org.apache.hadoop.fs.Path("words"));
      Process client =
          start(
              service,
              daemons.install(TEZ_JARS) + "/*",
              "org.apache.tez.examples.OrderedWordCount",
              "-Dtez.am.shuffle.auxiliary-service.id=" + service,
              "-counter",
              "words",
              service,
              4);

      assertThat(succeeds(service, client))
          .containsPattern("SHUFFLE_BYTES_TO_MEM=[1-9]")
          .doesNotContainPattern("(SHUFFLE_BYTES_DISK_DIRECT|NUM_FAILED_SHUFFLE_INPUTS)=[1-9]");
      assertThat(Hdfs.parts(files, service).lines().sorted().toList())
          .isEqualTo(expected.stream().sorted().toList());
    }
  }
}
