package dev.bobbin.benchmarks.spark;

import static java.util.Objects.requireNonNull;

import dev.bobbin.benchmarks.work.Commands;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.metrics.MetricsSystem;
import org.apache.spark.metrics.source.Source;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnaryExecNode;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.Seq;
import scala.concurrent.Await;
import scala.concurrent.duration.Duration;

/**
 * A Spark application that stays up and runs queries. Its settings are system properties. It runs
 * on Scala 2.12 too, so it uses only what has the same signature there.
 */
final class SparkDriver extends SparkListener {
  private final SparkSession spark = SparkSession.builder().getOrCreate();
  private final AtomicLong writeNanos = new AtomicLong();
  private final AtomicLong waitMillis = new AtomicLong();
  private @Nullable Dataset<Row> begun;
  private int firstShuffle;

  private SparkDriver() {}

  public static void main(String[] args) {
    SparkDriver driver = new SparkDriver();
    driver.spark.sparkContext().addSparkListener(driver);
    Commands.serve(driver::run);
  }

  private long[] run(String command, List<String> arguments) throws Exception {
    switch (command) {
      case "sql" -> {
        return time(() -> spark.sql(arguments.get(0)));
      }
      case "tpch" -> {
        String sql = Tpch.prepare(spark, arguments.get(0));
        return time(() -> spark.sql(sql));
      }
      case "maps" -> {
        return new long[] {runFirstMaps(arguments.get(0))};
      }
      case "rest" -> {
        return time(() -> requireNonNull(begun));
      }
      case "count" -> {
        return new long[] {counted(arguments.get(0))};
      }
      case "write-tpch" ->
          Tpch.write(spark, arguments.get(0), Double.parseDouble(arguments.get(1)));
      case "open-tpch" -> Tpch.open(spark, arguments.get(0));
      default -> throw new IllegalArgumentException(command);
    }
    return new long[0];
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd task) {
    if (task.taskMetrics() != null) {
      writeNanos.addAndGet(task.taskMetrics().shuffleWriteMetrics().writeTime());
      waitMillis.addAndGet(task.taskMetrics().shuffleReadMetrics().fetchWaitTime());
    }
  }

  /** Adds up one of the plugin's counters. Idle executors each take one of the tasks. */
  private long counted(String name) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    return context
        .parallelize(List.of(), context.defaultParallelism())
        .mapPartitionsToPair(
            none ->
                List.of(new Tuple2<>(SparkEnv.get().executorId(), countedHere(name))).iterator())
        .collectAsMap()
        .values()
        .stream()
        .mapToLong(Long::longValue)
        .sum();
  }

  /** Returns this executor's count, which is registered only at its first shuffle. */
  private static long countedHere(String name) throws ReflectiveOperationException {
    Seq<?> sources =
        (Seq<?>)
            MetricsSystem.class
                .getMethod("getSourcesByName", String.class)
                .invoke(SparkEnv.get().metricsSystem(), "Bobbin");
    return sources.isEmpty()
        ? 0
        : ((Source) sources.head()).metricRegistry().counter(name).getCount();
  }

  /** Runs only the first map stage of a query that has one input, and returns the nanoseconds. */
  private long runFirstMaps(String sql) throws InterruptedException, TimeoutException {
    long start = System.nanoTime();
    begun = spark.sql(sql);
    ShuffleExchangeExec first = null;
    for (SparkPlan step = begun.queryExecution().executedPlan();
        step instanceof UnaryExecNode unary;
        step = unary.child()) {
      first = step instanceof ShuffleExchangeExec exchange ? exchange : first;
    }
    Await.result(requireNonNull(first).mapOutputStatisticsFuture(), Duration.Inf());
    return System.nanoTime() - start;
  }

  /**
   * Returns the nanoseconds, a digest of the rows in any order, and the tasks' nanoseconds of
   * writing shuffles and milliseconds of waiting for fetches.
   */
  private long[] time(Supplier<Dataset<Row>> query) throws TimeoutException {
    long start = System.nanoTime();
    List<Row> rows = query.get().collectAsList();
    long nanos = System.nanoTime() - start;
    // Delete the shuffle files now, or Spark would do so while another side is timed.
    SparkContext context = spark.sparkContext();
    for (int end = context.newShuffleId(); firstShuffle < end; firstShuffle++) {
      context.cleaner().get().doCleanupShuffle(firstShuffle, true);
    }
    context.listenerBus().waitUntilEmpty();
    long digest = rows.stream().mapToLong(row -> row.toString().hashCode()).sum();
    return new long[] {nanos, digest, writeNanos.getAndSet(0), waitMillis.getAndSet(0)};
  }
}
