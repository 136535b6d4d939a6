package dev.bobbin.sparktests;

import static dev.bobbin.sparktests.Pairs.sorted;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.storage.BlockManagerId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The plugin has its node merge small blocks, and reads them from there. */
class PluginMergingIT {
  private static final int MAPS = 20;
  private static final int REDUCERS = 12;

  private static JavaPairRDD<Integer, String> shuffled(LocalSpark spark) {
    return spark
        .context
        .parallelize(IntStream.range(0, MAPS).boxed().toList(), MAPS)
        .flatMapToPair(map -> Pairs.ofMap(map).iterator())
        .partitionBy(new HashPartitioner(REDUCERS));
  }

  /** Spreads a shuffle's outputs over the node's executors, which tell the node of them. */
  private static void placeAndOffer(LocalSpark spark, int shuffle) throws Exception {
    spark.place(shuffle, map -> spark.executors.get(map % spark.executors.size()));
    PluginCalls calls = new PluginCalls(spark.node.client(Map.of()));
    for (MapStatus output : spark.outputsOf(shuffle)) {
      calls.outputWritten(output.location().executorId(), shuffle, output.mapId());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"KryoSerializer", "JavaSerializer"})
  void theOutputsOfEitherWriterAreMergedUntilTheirShuffleIsRemoved(String serializer)
      throws Exception {
    try (LocalSpark spark =
        new LocalSpark("spark.serializer=org.apache.spark.serializer." + serializer)) {
      spark.register("driver", "127.0.0.1");
      JavaPairRDD<Integer, String> shuffled = shuffled(spark);
      List<String> expected = sorted(shuffled.collect());
      await().until(() -> spark.node.mergedFiles().size() == 1);

      placeAndOffer(spark, 0);
      await()
          .until(
              () -> {
                spark.place(shuffled);
                assertThat(sorted(shuffled.collect())).isEqualTo(expected);
                return spark.counted("mergedBlocks") == MAPS * REDUCERS;
              });
      spark.context.sc().cleaner().get().doCleanupShuffle(0, true);
      await().until(() -> spark.node.mergedFiles().isEmpty());
    }
  }

  @Test
  void partitionsThatAdaptiveExecutionCoalescesComeFromTheMergedFileToo() throws Exception {
    try (LocalSpark spark =
        new LocalSpark(
            "spark.sql.adaptive.enabled=true", "spark.sql.shuffle.partitions=" + REDUCERS)) {
      String query = "SELECT %s id, -id FROM range(0, 6000, 1, " + MAPS + ")";
      List<String> expected = sorted(spark.sql().sql(query.formatted("")).collectAsList());
      Dataset<Row> rows = spark.sql().sql(query.formatted("/*+ REPARTITION(id) */"));
      assertThat(sorted(rows.collectAsList())).isEqualTo(expected);
      assertThat(spark.counted("blocks")).as("one batch for each map").isEqualTo(MAPS);

      placeAndOffer(spark, 0);
      await()
          .until(
              () -> {
                assertThat(sorted(rows.collectAsList())).isEqualTo(expected);
                return spark.counted("mergedBlocks") > 0;
              });
      assertThat(spark.counted("mergedBlocks")).isEqualTo(MAPS * REDUCERS);

      // The next task has planned for merged files, and finds that the node was moved back.
      spark.node.stop();
      try (StockNode stock = new StockNode(Map.of(), "127.0.0.1", spark.node.port())) {
        for (BlockManagerId executor : spark.executors) {
          await()
              .ignoreExceptions()
              .until(() -> spark.register(executor.executorId(), "127.0.0.1") != null);
        }
        assertThat(sorted(rows.collectAsList())).isEqualTo(expected);
        assertThat(spark.fetchFailures()).isEmpty();
      }
      spark.node.start();
    }
  }
}
