package dev.bobbin.sparktests;

import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static dev.bobbin.sparktests.Pairs.MAPS;
import static dev.bobbin.sparktests.Pairs.REDUCERS;
import static dev.bobbin.sparktests.Pairs.sorted;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingInt;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.StringWriter;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.executor.ShuffleReadMetrics;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.scheduler.HighlyCompressedMapStatus;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.scheduler.TaskLocality;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockManagerId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Option;
import scala.Product2;
import scala.Tuple2;
import scala.collection.JavaConverters;
import scala.math.Ordering;

/** What the plugin reads when nothing fails. */
class PluginIT {
  private static final int BLOCKS = MAPS * REDUCERS;

  private static long total(LocalSpark spark, ToLongFunction<ShuffleReadMetrics> metric)
      throws Exception {
    return spark.tasks().stream()
        .map(task -> task.taskMetrics().shuffleReadMetrics())
        .mapToLong(metric)
        .sum();
  }

  @ParameterizedTest
  @CsvSource({
    "true, spark.io.compression.codec=lz4",
    "true, spark.io.compression.codec=zstd",
    "true, spark.io.compression.codec=snappy",
    "true, spark.io.compression.codec=lzf",
    "true, spark.shuffle.compress=false",
    "true, spark.io.encryption.enabled=true spark.authenticate=true spark.network.crypto.enabled=true",
    "false, spark.serializer=org.apache.spark.serializer.JavaSerializer",
    "false, spark.serializer=org.apache.spark.serializer.JavaSerializer spark.io.encryption.enabled=true"
  })
  void aTaskAsksANodeOnceForTheBlocksOfAllItsExecutors(boolean decodesAsOne, String settings)
      throws Exception {
    try (LocalSpark spark = new LocalSpark(settings.split(" "))) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled);
      assertThat(sorted(shuffled.collect())).isEqualTo(Pairs.ALL);

      assertThat(spark.counted("requests")).isEqualTo(REDUCERS);
      assertThat(spark.counted("blocks")).isEqualTo(BLOCKS);
      assertThat(spark.counted("blocksLeftToSpark")).isZero();
      assertThat(spark.counted("decoders")).isEqualTo(decodesAsOne ? REDUCERS : BLOCKS);
      long written = 0;
      for (int map = 0; map < MAPS; map++) {
        written += Files.size(spark.fileOf(shuffled, map, "data"));
      }
      assertThat(total(spark, ShuffleReadMetrics::remoteBytesRead)).isEqualTo(written);
      assertThat(total(spark, ShuffleReadMetrics::remoteBlocksFetched)).isEqualTo(BLOCKS);
      assertThat(total(spark, ShuffleReadMetrics::recordsRead)).isEqualTo(Pairs.ALL.size());
    }
  }

  @Test
  void recordsAreCombinedAndSortedAsSparksReaderDoesIt() throws Exception {
    try (LocalSpark spark =
        new LocalSpark("spark.shuffle.spill.numElementsForceSpillThreshold=100")) {
      JavaPairRDD<Integer, String> pairs = Pairs.of(spark);
      List<String> lengths =
          sorted(
              IntStream.range(0, MAPS)
                  .boxed()
                  .flatMap(map -> Pairs.ofMap(map).stream())
                  .collect(groupingBy(Tuple2::_1, summingInt(pair -> pair._2().length())))
                  .entrySet()
                  .stream()
                  .map(sum -> new Tuple2<>(sum.getKey(), sum.getValue()))
                  .toList());
      for (boolean inMaps : List.of(true, false)) {
        for (boolean ordered : List.of(true, false)) {
          JavaPairRDD<Integer, Integer> summed =
              pairs.combineByKey(
                  String::length,
                  (sum, text) -> sum + text.length(),
                  Integer::sum,
                  new HashPartitioner(REDUCERS),
                  inMaps,
                  null);
          if (ordered) {
            orderByKey(summed);
          }
          summed.count();
          spark.place(summed);
          assertThat(sorted(summed.collect())).isEqualTo(lengths);
          assertThat(spark.counted("blocks")).isEqualTo(BLOCKS);
          if (ordered) {
            assertThat(summed.keys().glom().collect())
                .allSatisfy(keys -> assertThat(keys).isSorted());
          }
        }
      }

      JavaPairRDD<Integer, String> ordered = Pairs.of(spark).sortByKey(false, REDUCERS);
      ordered.count();
      spark.place(ordered);
      List<Tuple2<Integer, String>> records = ordered.collect();
      assertThat(sorted(records)).isEqualTo(Pairs.ALL);
      assertThat(records.stream().map(record -> -record._1()).toList()).isSorted();
      assertThat(spark.counted("blocks")).isEqualTo(BLOCKS);
      assertThat(spark.tasks()).allMatch(task -> task.taskMetrics().diskBytesSpilled() > 0);
    }
  }

  @SuppressWarnings("unchecked") // It is what combineByKey makes, and Scala's Int is an Integer.
  private static void orderByKey(JavaPairRDD<Integer, ?> shuffled) {
    ((ShuffledRDD<Integer, ?, ?>) (Object) shuffled.rdd())
        .setKeyOrdering((Ordering<Integer>) (Object) Ordering.Int$.MODULE$);
  }

  @Test
  void aNeighboursSmallBlocksComeThroughTheServiceAndCountAsLocal() throws Exception {
    try (LocalSpark spark = new LocalSpark()) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      BlockManagerId neighbour =
          BlockManagerId.apply("a", "localhost", spark.node.port(), Option.empty());
      spark.place(shuffled, map -> map == 0 ? neighbour : spark.executors.get(1));
      assertThat(sorted(shuffled.collect())).isEqualTo(Pairs.ALL);
      assertThat(spark.counted("blocks")).isEqualTo(BLOCKS);
      assertThat(total(spark, ShuffleReadMetrics::localBlocksFetched)).isEqualTo(REDUCERS);
      assertThat(total(spark, ShuffleReadMetrics::localBytesRead))
          .isEqualTo(Files.size(spark.fileOf(shuffled, 0, "data")));
    }
  }

  /** Adaptive execution coalesces partitions, and splits one by its maps. */
  @ParameterizedTest
  @CsvSource({"false, 4", "true, 12"})
  void aTaskReadsSomePartitionsOfSomeMaps(boolean encrypted, int blocks) throws Exception {
    try (LocalSpark spark = new LocalSpark("spark.io.encryption.enabled=" + encrypted)) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled);
      ShuffleHandle handle = LocalSpark.shuffleOf(shuffled).shuffleHandle();
      spark.context.setLocalProperty(
          SortShuffleManager.FETCH_SHUFFLE_BLOCKS_IN_BATCH_ENABLED_KEY(), "true");
      List<String> records =
          spark
              .context
              .parallelize(List.of(0), 1)
              .flatMap(
                  only -> {
                    TaskContext task = TaskContext.get();
                    return JavaConverters.asJavaIterator(
                        SparkEnv.get()
                            .shuffleManager()
                            .getReader(
                                handle,
                                2,
                                6,
                                1,
                                4,
                                task,
                                task.taskMetrics().createTempShuffleReadMetrics())
                            .read());
                  })
              .map(Product2::toString)
              .collect();
      assertThat(sorted(records))
          .isEqualTo(
              sorted(
                  IntStream.range(2, 6)
                      .boxed()
                      .flatMap(map -> Pairs.ofMap(map).stream())
                      .filter(pair -> pair._1() % REDUCERS >= 1 && pair._1() % REDUCERS < 4)
                      .toList()));
      assertThat(spark.counted("blocks")).isEqualTo(blocks);
      assertThat(spark.counted("decoders")).isOne();
    }
  }

  /** Decommissioning moves blocks to another executor, and lists them under its own port. */
  @Test
  void blocksThatAnExecutorServesItselfAreFetchedWithSparksRequest() throws Exception {
    try (LocalSpark spark = new LocalSpark()) {
      BlockManagerId heir =
          BlockManagerId.apply(
              "heir",
              "127.0.0.1",
              spark.context.env().blockManager().blockManagerId().port(),
              scala.Option.empty());
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled, map -> heir);
      assertThat(sorted(shuffled.collect())).isEqualTo(Pairs.ALL);
      assertThat(spark.fetchFailures()).isEmpty();
      assertThat(spark.counted("blocks")).isEqualTo(BLOCKS);
      assertThat(spark.counted("decoders")).isEqualTo(BLOCKS);
      assertThat(spark.counted("requests")).isEqualTo(REDUCERS);
    }
  }

  @Test
  void aNodeWithSparksServiceIsAskedOnceAndThenReadAsAlways() throws Exception {
    try (LocalSpark spark = new LocalSpark();
        StockNode stock = new StockNode(Map.of(), LocalSpark.OTHER_HOST, spark.node.port())) {
      List<BlockManagerId> writers = new ArrayList<>(spark.executors);
      writers.add(spark.register("stock", LocalSpark.OTHER_HOST));
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      for (boolean first : List.of(true, false)) {
        spark.place(shuffled, map -> writers.get(map % writers.size()));
        assertThat(sorted(shuffled.collect())).isEqualTo(Pairs.ALL);
        assertThat(spark.counted("blocks")).isEqualTo(BLOCKS);
        assertThat(spark.counted("decoders")).isEqualTo(REDUCERS + BLOCKS / 4);
        assertThat(total(spark, ShuffleReadMetrics::remoteBlocksFetched)).isEqualTo(BLOCKS);
        // Two tasks run at once.
        assertThat(spark.counted("requests") - 2 * REDUCERS)
            .isBetween(first ? 1L : 0, first ? 2L : 0);
      }
    }
  }

  @Test
  void theDriverNamesANodeThatLacksBobbinOnce() throws Exception {
    StringWriter log = new StringWriter();
    Appender appender = WriterAppender.newBuilder().setName("test").setTarget(log).build();
    Logger logger = (Logger) LogManager.getLogger("dev.bobbin.spark.internal.NodeCheck");
    appender.start();
    try (LocalSpark spark = new LocalSpark();
        StockNode stock = new StockNode(Map.of(), LocalSpark.OTHER_HOST, spark.node.port())) {
      logger.addAppender(appender);
      Pairs.shuffled(spark);
      for (String host : List.of("127.0.0.1", LocalSpark.OTHER_HOST, LocalSpark.OTHER_HOST)) {
        TaskInfo task = new TaskInfo(0, 0, 0, 0, 0, "1", host, TaskLocality.ANY(), false);
        spark.context.sc().listenerBus().post(new SparkListenerTaskStart(0, 0, task));
      }
      await().until(() -> log.toString().contains("is not Bobbin"));
      assertThat(log.toString()).hasLineCount(1).contains(LocalSpark.OTHER_HOST);
    } finally {
      logger.removeAppender(appender);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spark.reducer.maxBlocksInFlightPerAddress=4",
        "spark.network.maxRemoteBlockSizeFetchToMem=8k spark.reducer.maxReqsInFlight=0"
      })
  void sparksLimitsSplitARequest(String settings) throws Exception {
    try (LocalSpark spark = new LocalSpark(settings.split(" "))) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled);
      assertThat(sorted(shuffled.collect())).isEqualTo(Pairs.ALL);
      assertThat(spark.counted("blocks")).isEqualTo(BLOCKS);
      assertThat(spark.counted("requests")).isGreaterThanOrEqualTo(3 * REDUCERS);
    }
  }

  /**
   * With so many reducers, the driver keeps only the mean of a map's block sizes, and so expects
   * all of the first partition to fit one bundle. That may have 400 KiB.
   */
  @ParameterizedTest
  @CsvSource({"150000, 6, false", "500000, 24, true"})
  void aBundleStaysSmallWhateverTheDriverKnowsOfSizes(int bytes, int requests, boolean toDisk)
      throws Exception {
    try (LocalSpark spark =
        new LocalSpark("spark.reducer.maxSizeInFlight=1m", "spark.shuffle.compress=false")) {
      JavaPairRDD<Integer, String> shuffled =
          spark
              .context
              .parallelize(IntStream.range(0, MAPS).boxed().toList(), MAPS)
              .flatMapToPair(
                  map ->
                      IntStream.range(0, 50)
                          .mapToObj(
                              key -> new Tuple2<>(key, map + "x".repeat(key == 0 ? bytes : 1)))
                          .iterator())
              .partitionBy(new HashPartitioner(2001));
      JavaRDD<String> trimmed = shuffled.map(pair -> pair._2().replace("x".repeat(bytes), ""));
      int[] first = {0};
      trimmed.collectPartitions(first);
      assertThat(spark.outputsOf(shuffled)).hasOnlyElementsOfType(HighlyCompressedMapStatus.class);
      spark.place(shuffled);
      assertThat(sorted(trimmed.collectPartitions(first)[0]))
          .isEqualTo(sorted(IntStream.range(0, MAPS).boxed().toList()));
      assertThat(spark.counted("requests")).isEqualTo(requests);
      assertThat(total(spark, ShuffleReadMetrics::remoteBytesReadToDisk))
          .isEqualTo(toDisk ? total(spark, ShuffleReadMetrics::remoteBytesRead) : 0);
    }
  }

  /** Blocks have about 600 KB. A bundle may have 200 KiB, or else all that may go to memory. */
  @ParameterizedTest
  @CsvSource({
    "127.0.0.1, false, spark.reducer.maxSizeInFlight=1m",
    "127.0.0.1, true, spark.network.maxRemoteBlockSizeFetchToMem=300k",
    "127.0.0.1, true, spark.network.maxRemoteBlockSizeFetchToMem=300k spark.io.encryption.enabled=true",
    "localhost, false, spark.network.maxRemoteBlockSizeFetchToMem=300k"
  })
  void aLargeBlockComesAloneAndGoesToDiskAboveSparksLimit(
      String host, boolean toDisk, String settings) throws Exception {
    try (LocalSpark spark = new LocalSpark(settings.split(" "))) {
      JavaPairRDD<Integer, String> large =
          Pairs.of(spark)
              .filter(pair -> pair._1() < 2)
              .mapValues(seed -> HexFormat.of().formatHex(randomBytes(300_000, seed.hashCode())));
      List<String> expected = sorted(large.mapValues(String::hashCode).collect());
      JavaPairRDD<Integer, String> shuffled = large.partitionBy(new HashPartitioner(2));
      shuffled.count();
      List<String> files = spark.files();
      spark.place(shuffled, map -> spark.executorAt("a", host));
      assertThat(sorted(shuffled.mapValues(String::hashCode).collect())).isEqualTo(expected);

      boolean local = host.equals("localhost");
      assertThat(spark.counted("blocks")).isEqualTo(2 * MAPS);
      assertThat(spark.counted("requests")).isEqualTo(local ? 0 : 2 * MAPS);
      assertThat(total(spark, ShuffleReadMetrics::localBlocksFetched))
          .isEqualTo(local ? 2 * MAPS : 0);
      assertThat(total(spark, ShuffleReadMetrics::remoteBytesReadToDisk))
          .isEqualTo(toDisk ? total(spark, ShuffleReadMetrics::remoteBytesRead) : 0);
      assertThat(shuffled.take(1)).hasSize(1);
      await().untilAsserted(() -> assertThat(spark.files()).hasSameElementsAs(files));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"useOldFetchProtocol", "detectCorrupt.useExtraMemory"})
  void someSettingsLeaveEverythingToSpark(String setting) throws Exception {
    try (LocalSpark spark = new LocalSpark("spark.shuffle." + setting + "=true")) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled);
      assertThat(sorted(shuffled.collect())).isEqualTo(Pairs.ALL);
      assertThat(total(spark, ShuffleReadMetrics::remoteBlocksFetched)).isEqualTo(BLOCKS);
      assertThat(spark.counted("requests")).isZero();
    }
  }

  @Test
  void aTaskThatStopsReadingLeavesNothingBehind() throws Exception {
    try (LocalSpark spark = new LocalSpark("spark.reducer.maxBlocksInFlightPerAddress=2")) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled);
      assertThat(shuffled.take(1)).hasSize(1);
      assertThat(spark.counted("requests")).isEqualTo(2);
    }
  }
}
