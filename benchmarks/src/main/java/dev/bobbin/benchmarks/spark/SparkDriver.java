package dev.bobbin.benchmarks.spark;

import dev.bobbin.benchmarks.work.Commands;
import java.io.IOException;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.metrics.source.Source;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;
import scala.collection.Seq;

/** A Spark application that stays up and runs queries. Its settings are system properties. */
final class SparkDriver {
  private final SparkSession spark = SparkSession.builder().getOrCreate();
  private int firstShuffle;

  private SparkDriver() {}

  public static void main(String[] args) {
    Commands.serve(new SparkDriver()::run);
  }

  private long[] run(String command, List<String> arguments) throws IOException {
    switch (command) {
      case "sql" -> {
        return time(arguments.get(0));
      }
      case "tpch" -> {
        return time(Tpch.query(arguments.get(0)));
      }
      case "bundled" -> {
        return new long[] {bundledBlocks()};
      }
      case "write-tpch" ->
          Tpch.write(spark, arguments.get(0), Double.parseDouble(arguments.get(1)));
      case "open-tpch" -> Tpch.open(spark, arguments.get(0));
      default -> throw new IllegalArgumentException(command);
    }
    return new long[0];
  }

  /** Returns how many blocks the plugin has read. Idle executors each take one of the tasks. */
  private long bundledBlocks() {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    return context
        .parallelize(List.of(), context.defaultParallelism())
        .mapPartitionsToPair(
            none -> List.of(new Tuple2<>(SparkEnv.get().executorId(), bundledHere())).iterator())
        .collectAsMap()
        .values()
        .stream()
        .mapToLong(Long::longValue)
        .sum();
  }

  /** Returns this executor's count, which is registered only at its first read. */
  private static long bundledHere() {
    Seq<Source> sources = SparkEnv.get().metricsSystem().getSourcesByName("Bobbin");
    return sources.isEmpty() ? 0 : sources.head().metricRegistry().counter("blocks").getCount();
  }

  /** Returns the nanoseconds, and a digest of the rows in any order. */
  private long[] time(String sql) {
    long start = System.nanoTime();
    List<Row> rows = spark.sql(sql).collectAsList();
    long nanos = System.nanoTime() - start;
    // Delete the shuffle files now, or Spark would do so while another side is timed.
    SparkContext context = spark.sparkContext();
    for (int end = context.newShuffleId(); firstShuffle < end; firstShuffle++) {
      context.cleaner().get().doCleanupShuffle(firstShuffle, true);
    }
    return new long[] {nanos, rows.stream().mapToLong(row -> row.toString().hashCode()).sum()};
  }
}
