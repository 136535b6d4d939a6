package dev.bobbin.benchmarks;

import dev.bobbin.benchmarks.work.GraphInput;
import dev.bobbin.benchmarks.work.JobInput;
import dev.bobbin.benchmarks.work.SortInput;
import dev.bobbin.cli.internal.EmbeddedCluster;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Whole jobs on one YARN cluster, timed from the start of the submitting command to its exit. */
final class JobSuite {

  private static final int DRIVER_MB = 1024;
  private static final int SMALL = 5000;

  /** Bobbin's driver and command line run like this, so Spark's do too. */
  private static final String QUICK_START = "-XX:TieredStopAtLevel=1";

  private final Lab lab;

  private final Path out;

  JobSuite(Lab lab) {
    this.lab = lab;
    out = lab.folder.resolve("out");
  }

  private <T> T onCluster(Configuration conf, Callable<T> work) throws Exception {
    try (EmbeddedCluster cluster = Yarn.start(lab, conf, 3, Yarn.EXECUTOR_MB)) {
      return work.call();
    }
  }

  List<Row> run() throws Exception {
    List<Row> rows = new ArrayList<>();
    JobInput fewLines = new SortInput(lab.folder.resolve("few-lines"), SMALL);
    JobInput lines = new SortInput(lab.folder.resolve("lines"), lab.size(10_000_000, SMALL));
    if (lab.wants("job-sort")) {
      rows.add(compare("sort", "SparkSort", lab.size(32, 2), List.of(), fewLines, lines));
    }
    if (lab.wants("job-pagerank")) {
      int rounds = lab.size(10, 2);
      rows.add(
          compare(
              "pagerank",
              "SparkPageRank",
              4,
              List.of("--iterations", Integer.toString(rounds)),
              new GraphInput(lab.folder.resolve("few-edges"), SMALL, rounds),
              new GraphInput(lab.folder.resolve("edges"), lab.size(5_000_000, SMALL), rounds)));
    }
    if (lab.wants("job-merging")) {
      rows.add(costOfMerging(fewLines, lines));
    }
    return rows;
  }

  /** The other jobs' blocks are too large or too few to be merged. This sort's are 6 KB. */
  private Row costOfMerging(JobInput small, JobInput full) throws Exception {
    Configuration off = new YarnConfiguration();
    off.set(Settings.SERVICE_MERGE_RATE.key(), "0");
    List<Lab.Side<Double>> sides =
        Stream.of(new YarnConfiguration(), off)
            .<Lab.Side<Double>>map(
                conf ->
                    first ->
                        onCluster(
                            conf,
                            () ->
                                timeBobbin(
                                    "sort",
                                    first ? 2 : lab.size(400, 8),
                                    List.of(),
                                    first ? small : full)))
            .toList();
    List<List<Double>> seconds = lab.alternate("job-merging", Duration.ZERO, 3, sides);
    return new Row(
        "job-merging",
        "s",
        Row.Series.of(seconds.get(0), Double::doubleValue),
        Row.Series.of(seconds.get(1), Double::doubleValue),
        "Bobbin without merging",
        0);
  }

  /**
   * Every run starts new JVMs, so there is only the cluster to warm up, for which a small input
   * does.
   */
  private Row compare(
      String job,
      String sparkJob,
      int partitions,
      List<String> options,
      JobInput small,
      JobInput full)
      throws Exception {
    Lab.Side<Double> bobbin = first -> timeBobbin(job, partitions, options, first ? small : full);
    Lab.Side<Double> spark =
        first -> timeSpark(sparkJob, partitions, options, first ? small : full);
    List<List<Double>> seconds =
        onCluster(
            new YarnConfiguration(),
            () -> lab.alternate("job-" + job, Duration.ZERO, 3, List.of(bobbin, spark)));
    return new Row(
        "job-" + job,
        "s",
        Row.Series.of(seconds.get(0), Double::doubleValue),
        Row.Series.of(seconds.get(1), Double::doubleValue),
        "Spark",
        2);
  }

  private double timeBobbin(String job, int partitions, List<String> options, JobInput input)
      throws IOException, InterruptedException {
    List<String> bobbin =
        new ArrayList<>(
            List.of(
                Lab.HOME.root() + "/bin/bobbin",
                "run",
                job,
                input.file().toString(),
                "--out",
                out.toString(),
                "--partitions",
                Integer.toString(partitions),
                "--executors",
                "2",
                "--executor-memory",
                Yarn.EXECUTOR_MB + "m",
                // Spark's JARs are on the nodes too.
                "--conf",
                Settings.HOME_ON_NODES.key() + "=" + Lab.HOME.root(),
                "--conf",
                "bobbin.driver.memory=" + DRIVER_MB + "m"));
    bobbin.addAll(options);
    return time(new ProcessBuilder(bobbin), input);
  }

  private double timeSpark(String job, int partitions, List<String> options, JobInput input)
      throws IOException, InterruptedException {
    List<String> spark = sparkSubmit(job);
    spark.addAll(List.of(input.file().toString(), out.toString(), Integer.toString(partitions)));
    spark.addAll(options);
    return time(lab.java(lab.confDir + ":" + Lab.SPARK_JARS, spark), input);
  }

  private List<String> sparkSubmit(String job) throws IOException {
    Map<String, String> settings = Yarn.sparkSettings(lab);
    settings.put("spark.driver.extraJavaOptions", QUICK_START);
    settings.put("spark.driver.memory", (DRIVER_MB - Yarn.SPARK_OVERHEAD_MB) + "m");
    List<String> arguments = new ArrayList<>(Lab.sparkOptions());
    arguments.addAll(
        List.of(
            QUICK_START,
            "org.apache.spark.deploy.SparkSubmit",
            "--master",
            "yarn",
            "--deploy-mode",
            "cluster"));
    settings.forEach((key, value) -> arguments.addAll(List.of("--conf", key + "=" + value)));
    arguments.addAll(List.of("--class", "dev.bobbin.benchmarks.spark." + job, Lab.JAR.toString()));
    return arguments;
  }

  private double time(ProcessBuilder command, JobInput input)
      throws IOException, InterruptedException {
    command.environment().put("HADOOP_CONF_DIR", lab.confDir.toString());
    lab.flush();
    long start = System.nanoTime();
    lab.run(command);
    double seconds = (System.nanoTime() - start) / 1e9;
    try (Stream<Path> files = Files.list(out)) {
      input.check(
          files
              .filter(file -> file.getFileName().toString().startsWith("part-"))
              .sorted()
              .toList());
    }
    FileUtil.fullyDelete(out.toFile());
    return seconds;
  }
}
