package dev.bobbin.sparktests;

import static dev.bobbin.sparktests.Pairs.sorted;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.storage.BlockManagerId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** SQL's rows, which the plugin writes and reads without their serializer. */
class PluginSqlIT {
  private static final int ROWS = 3000;

  @ParameterizedTest
  @ValueSource(strings = {"lz4", "snappy", "zstd", "lzf"})
  void rowsOfAnySizeComeThroughTheServiceUnchanged(String codec) throws Exception {
    try (LocalSpark spark = new LocalSpark("spark.io.compression.codec=" + codec)) {
      Dataset<Row> rows =
          spark
              .sql()
              .range(0, ROWS, 1, 6)
              .selectExpr(
                  "id",
                  "if(id % 3 = 0, null, repeat(string(id), int(if(id % 500 = 1, 90000, id % 50))))",
                  "array(id, null, -id)",
                  "named_struct('a', id / 7, 'b', cast(id AS decimal(30, 4)))");
      List<String> expected = sorted(rows.collectAsList());
      Dataset<Row> shuffled = rows.repartition(4, functions.col("id"));
      assertThat(sorted(shuffled.collectAsList())).isEqualTo(expected);
      spark.place(0, map -> spark.executors.get(map % 3));
      assertThat(sorted(shuffled.collectAsList())).isEqualTo(expected);
      assertThat(spark.counted("requests")).isEqualTo(4);

      // A count shuffles rows that have no field and no byte.
      assertThat(rows.repartition(3).count()).isEqualTo(ROWS);
    }
  }

  /**
   * A map deals its rows out in another order when it runs again, so the tasks that have read its
   * first output must run again too. Spark 4.3 learns that only from the row checksums.
   */
  @Test
  void aRetriedIndeterminateStageGivesTheRightRows() throws Exception {
    try (LocalSpark spark = new LocalSpark("spark.sql.execution.sortBeforeRepartition=false")) {
      BlockManagerId lost = spark.executorAt("lost", LocalSpark.OTHER_HOST);
      MapPartitionsFunction<Long, Long> reorder =
          ids -> {
            List<Long> all = new ArrayList<>();
            ids.forEachRemaining(all::add);
            Collections.shuffle(all, new Random(TaskContext.get().taskAttemptId()));
            return all.iterator();
          };
      MapPartitionsFunction<Long, Long> loseAnInput =
          ids -> {
            TaskContext task = TaskContext.get();
            if (task.partitionId() == 3 && task.stageAttemptNumber() == 0) {
              // The shuffle that deals the rows out is the only one with three maps.
              MapOutputTrackerMaster tracker =
                  (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
              for (int shuffle = 0; shuffle < 3; shuffle++) {
                MapStatus[] maps = tracker.shuffleStatuses().apply(shuffle).mapStatuses();
                if (maps.length == 3) {
                  tracker.updateMapOutput(shuffle, maps[0].mapId(), lost);
                }
              }
            }
            return ids;
          };
      List<Long> ids =
          spark
              .sql()
              .range(0, ROWS, 1, 2)
              .repartition(3, functions.col("id"))
              .mapPartitions(reorder, Encoders.LONG())
              .repartition(8)
              .mapPartitions(loseAnInput, Encoders.LONG())
              .repartition(2, functions.col("value"))
              .collectAsList();
      assertThat(spark.fetchFailures()).isNotEmpty();
      assertThat(ids.stream().sorted().toList())
          .isEqualTo(LongStream.range(0, ROWS).boxed().toList());
      assertThat(spark.counted("mapsLeftToSpark")).isZero();
    }
  }
}
