package dev.bobbin.sparktests;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.SparkSession;

/**
 * Does the same work on YARN and then in local mode, and leaves both results in a folder, with what
 * Spark counted on YARN. Its arguments are that folder and the names of {@link Work}.
 */
public final class StockJob {
  private StockJob() {}

  /** Runs the job. */
  public static void main(String[] args) throws IOException {
    Path folder = Path.of(args[0]);
    List<Work> works = Arrays.stream(args).skip(1).map(Work::valueOf).toList();
    Counters counters = run(works, folder, "yarn");
    Files.writeString(folder.resolve("counters"), counters.toString());
    System.setProperty("spark.master", "local[2]");
    System.setProperty("spark.submit.deployMode", "client");
    System.setProperty("spark.shuffle.manager", "sort");
    for (String key : List.of("dynamicAllocation", "shuffle.service", "shuffle.push")) {
      System.setProperty("spark." + key + ".enabled", "false");
    }
    run(works, folder, "local");
  }

  private static Counters run(List<Work> works, Path folder, String name) throws IOException {
    Counters counters = new Counters();
    SparkSession spark = SparkSession.builder().getOrCreate();
    try {
      spark.sparkContext().addSparkListener(counters);
      List<String> lines = new ArrayList<>();
      for (Work work : works) {
        lines.addAll(work.run(spark, folder.toString(), counters));
      }
      Files.write(folder.resolve(name), lines);
    } finally {
      // This also delivers the last events.
      spark.stop();
    }
    return counters;
  }
}
