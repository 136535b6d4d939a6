package dev.bobbin.sparktests;

import static dev.bobbin.sparktests.Pairs.sorted;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import org.apache.spark.FetchFailed;
import org.apache.spark.HashPartitioner;
import org.apache.spark.TaskKilled;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.HostLocalDirManager;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;
import scala.runtime.BoxedUnit;

/** The scheduler hears from the plugin what it would hear from Spark's reader. */
class PluginFailuresIT {
  /** It is in the middle of the second executor's maps, and so of the bundle. */
  private static final int MAP = 4;

  private static final int REDUCER = 2;

  /** Returns the first failure, after checking that the job got over it. */
  private static FetchFailed recoversFrom(
      LocalSpark spark, JavaPairRDD<Integer, String> shuffled, BlockManagerId culprit)
      throws Exception {
    assertThat(sorted(shuffled.collect())).isEqualTo(Pairs.ALL);
    assertThat(spark.fetchFailures()).extracting(FetchFailed::bmAddress).containsOnly(culprit);
    return spark.fetchFailures().get(0);
  }

  @Test
  void aLostNodesMapsRunAgain() throws Exception {
    try (LocalSpark spark = new LocalSpark()) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      BlockManagerId lost = spark.executorAt("lost", LocalSpark.OTHER_HOST);
      spark.place(shuffled, map -> map == MAP ? lost : spark.executors.get(0));
      assertThat(recoversFrom(spark, shuffled, lost).mapIndex()).isEqualTo(MAP);
    }
  }

  /** Spark drops one executor's outputs for each failure, and gives a stage four attempts. */
  @Test
  void theTasksOfOneAttemptBlameDifferentExecutorsOfALostNode() throws Exception {
    try (LocalSpark spark = new LocalSpark("spark.stage.maxConsecutiveAttempts=1")) {
      Set<BlockManagerId> blamed = new HashSet<>();
      // Ten tasks all choose the same of twelve executors once in five billion runs.
      for (int job = 0; job < 10 && blamed.size() < 2; job++) {
        JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
        spark.place(shuffled, map -> spark.executorAt("lost" + map, LocalSpark.OTHER_HOST));
        assertThatThrownBy(() -> shuffled.take(1)).hasMessageContaining("Cannot connect");
        await().until(() -> !spark.fetchFailures().isEmpty());
        blamed.add(spark.fetchFailures().get(0).bmAddress());
      }
      assertThat(blamed).hasSize(2);
    }
  }

  @Test
  void aMissingFileIsBlamedOnItsExecutor() throws Exception {
    try (LocalSpark spark = new LocalSpark()) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled);
      Files.delete(spark.fileOf(shuffled, MAP, "data"));
      assertThat(recoversFrom(spark, shuffled, spark.executors.get(1)).message())
          .contains("There is no file");
    }
  }

  /** Zstandard has no checksum, and notices only a wrong header. */
  @ParameterizedTest
  @CsvSource({
    "100, spark.io.compression.codec=lz4",
    "0, spark.io.compression.codec=zstd",
    "100, spark.io.encryption.enabled=true",
    "100, spark.serializer=org.apache.spark.serializer.JavaSerializer"
  })
  void damageInsideABundleIsBlamedOnItsBlock(int offset, String setting) throws Exception {
    try (LocalSpark spark = new LocalSpark(setting)) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled);
      overwrite(spark, shuffled, offset, new byte[8]);
      long map = spark.outputsOf(shuffled)[MAP].mapId();

      FetchFailed failure = recoversFrom(spark, shuffled, spark.executors.get(1));
      assertThat(List.of(failure.mapId(), failure.mapIndex(), failure.reduceId()))
          .isEqualTo(List.of(map, MAP, REDUCER));
      assertThat(failure.message()).contains("damaged (DISK_ISSUE)");
    }
  }

  /** To SQL's serializer, a length of -1 is the end. */
  @Test
  void damageThatLooksLikeTheEndHidesNoRecord() throws Exception {
    try (LocalSpark spark = new LocalSpark("spark.shuffle.compress=false")) {
      JavaPairRDD<Integer, UnsafeRow> shuffled =
          Pairs.of(spark)
              .mapValues(text -> UnsafeRow.createFromByteArray(16, 1))
              .partitionBy(new HashPartitioner(Pairs.REDUCERS));
      @SuppressWarnings("unchecked") // It is what partitionBy makes.
      ShuffledRDD<Integer, ?, ?> rdd = (ShuffledRDD<Integer, ?, ?>) (Object) shuffled.rdd();
      rdd.setSerializer(new UnsafeRowSerializer(1, null));
      shuffled.count();
      spark.place(shuffled, map -> spark.executors.get(0));
      overwrite(spark, shuffled, 0, new byte[] {-1, -1, -1, -1});
      assertThat(shuffled.count()).isEqualTo(Pairs.ALL.size());
      assertThat(spark.fetchFailures().get(0).message()).contains("A row cannot have -1 bytes");
    }
  }

  private static void overwrite(
      LocalSpark spark, JavaPairRDD<?, ?> shuffled, int offset, byte[] bytes) throws Exception {
    ByteBuffer index = ByteBuffer.wrap(Files.readAllBytes(spark.fileOf(shuffled, MAP, "index")));
    Path file = spark.fileOf(shuffled, MAP, "data");
    byte[] data = Files.readAllBytes(file);
    ByteBuffer.wrap(data).put((int) index.getLong(REDUCER * Long.BYTES) + offset, bytes);
    Files.write(file, data);
  }

  @Test
  void aRestartFailsNoTask() throws Exception {
    try (LocalSpark spark =
        new LocalSpark("spark.shuffle.io.maxRetries=60", "spark.shuffle.io.retryWait=1s")) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled);
      spark.node.stop();
      Future<List<Tuple2<Integer, String>>> job = shuffled.collectAsync();
      await().until(() -> spark.counted("retries") > 0);
      spark.node.start();
      assertThat(sorted(job.get())).isEqualTo(Pairs.ALL);
      assertThat(spark.tasks()).allMatch(task -> task.taskInfo().successful());

      spark.place(shuffled);
      shuffled.count();
      assertThat(spark.counted("requests")).as("once the node is back").isEqualTo(Pairs.REDUCERS);
    }
  }

  /** The first task stops the node after its first record. */
  @Test
  void aTaskResumesWithTheBlocksThatItLacks() throws Exception {
    try (LocalSpark spark =
        new LocalSpark(
            "spark.master=local[1]",
            "spark.reducer.maxBlocksInFlightPerAddress=2",
            "spark.shuffle.io.maxRetries=60",
            "spark.shuffle.io.retryWait=1s")) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled);
      String began = spark.node.folder.resolve("began").toString();
      String stopped = spark.node.folder.resolve("stopped").toString();
      Future<List<Tuple2<Integer, String>>> job =
          shuffled
              .mapToPair(
                  pair -> {
                    if (new File(began).createNewFile()) {
                      await().until(() -> new File(stopped).exists());
                    }
                    return pair;
                  })
              .collectAsync();
      await().until(() -> new File(began).exists());
      spark.node.stop();
      Files.createFile(Path.of(stopped));
      await().until(() -> spark.counted("retries") > 0);
      assertThat(spark.counted("blocks")).isBetween(2L, 4L);
      spark.node.start();
      assertThat(sorted(job.get())).isEqualTo(Pairs.ALL);
      assertThat(spark.counted("blocks")).isEqualTo(Pairs.MAPS * Pairs.REDUCERS);
      assertThat(spark.tasks()).allMatch(task -> task.taskInfo().successful());
    }
  }

  @Tag("heavy")
  @Test
  void aRestartOf90SecondsFailsNoTaskOnDefaultSettings() throws Exception {
    try (LocalSpark spark = new LocalSpark("spark.shuffle.io.maxRetries=")) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled);
      spark.node.stop();
      Future<List<Tuple2<Integer, String>>> job = shuffled.collectAsync();
      await()
          .during(Duration.ofSeconds(90))
          .atMost(Duration.ofSeconds(95))
          .until(() -> spark.tasks().isEmpty());
      spark.node.start();
      assertThat(sorted(job.get())).isEqualTo(Pairs.ALL);
      assertThat(spark.tasks()).allMatch(task -> task.taskInfo().successful());
    }
  }

  @Test
  void blocksOnTheTasksOwnHostAreReadFromDiskWhileItsNodeIsDown() throws Exception {
    try (LocalSpark spark = new LocalSpark()) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled, map -> spark.executorAt("a", "localhost"));
      // The executor has learnt its neighbour's folders earlier.
      HostLocalDirManager folders = spark.context.env().blockManager().hostLocalDirManager().get();
      folders.getHostLocalDirs(
          "localhost", spark.node.port(), new String[] {"a"}, any -> BoxedUnit.UNIT);
      await().until(() -> folders.getCachedHostLocalDirsFor("a").isDefined());
      spark.node.stop();
      assertThat(sorted(shuffled.collect())).isEqualTo(Pairs.ALL);
      assertThat(spark.fetchFailures()).isEmpty();
      spark.node.start();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLocalFileThatIsMissingOrDamagedHasItsMapRunAgain(boolean missing) throws Exception {
    try (LocalSpark spark = new LocalSpark()) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      BlockManagerId self = spark.outputsOf(shuffled)[MAP].location();
      if (missing) {
        Files.delete(spark.fileOf(shuffled, MAP, "data"));
      } else {
        overwrite(spark, shuffled, 100, new byte[8]);
      }
      assertThat(recoversFrom(spark, shuffled, self).mapIndex()).isEqualTo(MAP);
    }
  }

  @Test
  void aTaskThatWaitsForANodeCanBeKilled() throws Exception {
    try (LocalSpark spark = new LocalSpark();
        ServerSocket silent =
            new ServerSocket(spark.node.port(), 1, InetAddress.getByName(LocalSpark.OTHER_HOST))) {
      JavaPairRDD<Integer, String> shuffled = Pairs.shuffled(spark);
      spark.place(shuffled, map -> spark.executorAt("silent", LocalSpark.OTHER_HOST));
      Future<Long> job = shuffled.countAsync();
      try (Socket connection = silent.accept()) {
        assertThat(connection.getInputStream().read()).isNotNegative();
        job.cancel(true);
        await()
            .untilAsserted(
                () ->
                    assertThat(spark.tasks())
                        .hasSize(2)
                        .allMatch(task -> task.reason() instanceof TaskKilled));
      }
    }
  }
}
