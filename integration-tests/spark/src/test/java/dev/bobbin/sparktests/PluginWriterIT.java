package dev.bobbin.sparktests;

import static dev.bobbin.sparktests.Pairs.sorted;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.storage.ShuffleBlockId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** The plugin's writer leaves what Spark's own would, within the task's memory. */
class PluginWriterIT {
  private static final String SPARKS_OWN = "spark.shuffle.manager=sort";
  private static final String SMALL_MEMORY =
      "spark.testing.memory=16000000 spark.testing.reservedMemory=0 spark.buffer.pageSize=256k";

  /** Spark has one writer for up to 200 partitions, and another for more. */
  private static final List<Integer> PARTITIONS = List.of(7, 201);

  private static final int MAPS = 2;

  /** Spark deletes the files of a shuffle that nothing refers to. */
  private final List<Object> shuffles = new ArrayList<>();

  /** Records as PySpark shuffles them. Some are larger than a block, and some do not compress. */
  private static Iterator<Tuple2<Long, byte[]>> byteRecords(int seed, int count) {
    Random random = new Random(seed);
    return Stream.generate(
            () -> {
              byte[] value = new byte[random.nextInt(random.nextInt(200) == 0 ? 200_000 : 300)];
              long key = random.nextInt(150);
              if (key % 2 == 0) {
                random.nextBytes(value);
              }
              return new Tuple2<>(key, value);
            })
        .limit(count)
        .iterator();
  }

  private static JavaPairRDD<Long, byte[]> bytes(LocalSpark spark, int maps, int count) {
    return spark
        .context
        .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
        .flatMapToPair(map -> byteRecords(map, count));
  }

  private static long digestOf(JavaPairRDD<Long, byte[]> records) {
    return records.map(pair -> 31L * Arrays.hashCode(pair._2()) + pair._1()).fold(0L, Long::sum);
  }

  /** Runs shuffles of rows and of bytes, and returns all that they leave, by name. */
  private Map<String, Object> traces(LocalSpark spark, boolean exact) throws Exception {
    Map<String, Object> traces = new TreeMap<>();
    shuffles.clear();
    for (int partitions : PARTITIONS) {
      Dataset<Row> rows =
          spark
              .sql()
              .range(0, 20_000, 1, MAPS)
              .selectExpr(
                  "id % 150 AS k",
                  "if(id % 7 = 0, null, xxhash64(id))",
                  "repeat('ab', int(if(id % 5000 = 1, 70000, id % 40)))")
              .repartition(partitions, functions.col("k"));
      List<Row> result = rows.collectAsList();
      traces.put("rows " + partitions, sorted(result).hashCode());
      traces.put(
          "size " + partitions,
          rows.queryExecution().executedPlan().metrics().apply("dataSize").value());
      JavaPairRDD<Long, byte[]> bytes = bytes(spark, MAPS, 3000);
      JavaPairRDD<Long, byte[]> shuffled = bytes.partitionBy(new HashPartitioner(partitions));
      assertThat(digestOf(shuffled.coalesce(2))).isEqualTo(digestOf(bytes));
      shuffles.addAll(List.of(rows, shuffled));
    }
    long bytes = 0;
    for (int shuffle = 0; shuffle < shuffles.size(); shuffle++) {
      for (int map = 0; map < MAPS; map++) {
        String name = "shuffle " + shuffle + ", map " + map + ", ";
        MapStatus status = spark.outputsOf(shuffle)[map];
        traces.put(name + "row checksum", rowChecksumOf(status));
        traces.put(name + "decoded", decoded(spark, shuffle, map));
        bytes += Files.size(spark.fileOf(shuffle, map, "data"));
        if (exact) {
          for (String file : List.of("data", "index", "checksum.ADLER32")) {
            traces.put(
                name + file, Arrays.hashCode(Files.readAllBytes(spark.fileOf(shuffle, map, file))));
          }
          traces.put(
              name + "sizes",
              IntStream.range(0, PARTITIONS.get(shuffle / 2))
                  .mapToObj(status::getSizeForBlock)
                  .toList());
        }
      }
    }
    assertThat(spark.total(task -> task.shuffleWriteMetrics().bytesWritten())).isEqualTo(bytes);
    assertThat(spark.total(task -> task.shuffleWriteMetrics().writeTime())).isPositive();
    traces.put("records", spark.total(task -> task.shuffleWriteMetrics().recordsWritten()));
    traces.put("spilled", spark.total(TaskMetrics::diskBytesSpilled));
    traces.put(
        "files", sorted(spark.files().stream().map(name -> name.replaceAll("\\d", "")).toList()));
    return traces;
  }

  /** Returns a hash of each partition as Spark's codec decodes it. */
  private static List<Integer> decoded(LocalSpark spark, int shuffle, int map) throws Exception {
    byte[] data = Files.readAllBytes(spark.fileOf(shuffle, map, "data"));
    ByteBuffer index = ByteBuffer.wrap(Files.readAllBytes(spark.fileOf(shuffle, map, "index")));
    List<Integer> hashes = new ArrayList<>();
    for (int start = (int) index.getLong(), end; index.hasRemaining(); start = end) {
      end = (int) index.getLong();
      if (end == start) {
        hashes.add(0);
        continue;
      }
      InputStream raw = new ByteArrayInputStream(data, start, end - start);
      try (InputStream plain =
          spark.context.env().serializerManager().wrapStream(new ShuffleBlockId(0, 0, 0), raw)) {
        hashes.add(Arrays.hashCode(plain.readAllBytes()));
      }
    }
    return hashes;
  }

  private static Object rowChecksumOf(MapStatus status) throws ReflectiveOperationException {
    try {
      return MapStatus.class.getMethod("checksumValue").invoke(status);
    } catch (NoSuchMethodException beforeSpark41) {
      return "none";
    }
  }

  /**
   * Snappy and Zstandard end a block at each flush of a serializer, so only their content is equal.
   */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "spark.io.compression.codec=lz4",
        "spark.io.compression.codec=snappy",
        "spark.io.compression.codec=zstd",
        "spark.shuffle.compress=false"
      })
  void itLeavesTheSameFilesAndMetricsAsSparksWriter(String setting) throws Exception {
    boolean exact = setting.endsWith("lz4") || setting.endsWith("false");
    Map<String, Object> expected;
    try (LocalSpark spark = new LocalSpark(setting, SPARKS_OWN)) {
      expected = traces(spark, exact);
      if (spark.context.version().startsWith("4.3")) {
        assertThat(expected.get("shuffle 0, map 0, row checksum")).isNotIn(0L, "none");
      }
    }
    try (LocalSpark spark = new LocalSpark(setting)) {
      Map<String, Object> actual = traces(spark, exact);
      assertThat(actual.keySet()).isEqualTo(expected.keySet());
      expected.forEach((name, trace) -> assertThat(actual.get(name)).as(name).isEqualTo(trace));
      assertThat(spark.counted("mapsWritten")).isEqualTo(2L * PARTITIONS.size() * MAPS);
      assertThat(spark.counted("mapsLeftToSpark")).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spark.io.encryption.enabled=true",
        "spark.io.compression.codec=lzf",
        "spark.serializer=org.apache.spark.serializer.JavaSerializer"
      })
  void whatItDoesNotCoverGoesToSparksWriter(String setting) throws Exception {
    try (LocalSpark spark = new LocalSpark(setting)) {
      assertThat(sorted(Pairs.shuffled(spark).collect())).isEqualTo(Pairs.ALL);
      assertThat(spark.counted("mapsLeftToSpark")).isEqualTo(Pairs.MAPS);
      assertThat(spark.counted("mapsWritten")).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"lz4", "snappy", "zstd"})
  void itSpillsWhatDoesNotFit(String codec) throws Exception {
    try (LocalSpark spark =
        new LocalSpark((SMALL_MEMORY + " spark.io.compression.codec=" + codec).split(" "))) {
      JavaPairRDD<Long, byte[]> records = bytes(spark, MAPS, 60_000);
      JavaPairRDD<Long, byte[]> shuffled = records.partitionBy(new HashPartitioner(300));
      assertThat(digestOf(shuffled.coalesce(2))).isEqualTo(digestOf(records));
      assertThat(spark.total(TaskMetrics::diskBytesSpilled)).isPositive();
      assertThat(spark.tasks())
          .allMatch(task -> task.taskMetrics().peakExecutionMemory() < 16_000_000);
      assertThat(spark.total(task -> task.shuffleWriteMetrics().bytesWritten()))
          .isEqualTo(
              Files.size(spark.fileOf(shuffled, 0, "data"))
                  + Files.size(spark.fileOf(shuffled, 1, "data")));
      assertThat(spark.files()).hasSize(3 * MAPS);
    }
  }

  @Test
  void withFewPartitionsItTakesLittleMemoryAndReportsNoSpill() throws Exception {
    try (LocalSpark spark = new LocalSpark("spark.shuffle.compress=false")) {
      JavaPairRDD<Long, byte[]> records = bytes(spark, 1, 160_000);
      JavaPairRDD<Long, byte[]> shuffled = records.partitionBy(new HashPartitioner(3));
      assertThat(digestOf(shuffled)).isEqualTo(digestOf(records));
      assertThat(Files.size(spark.fileOf(shuffled, 0, "data"))).isGreaterThan(90 << 20);
      assertThat(spark.total(TaskMetrics::peakExecutionMemory)).isLessThan(66 << 20);
      assertThat(spark.total(TaskMetrics::diskBytesSpilled)).isZero();
      assertThat(spark.files()).hasSize(3);
    }
  }

  /** Stands for a join that cannot spill. */
  private static final class Neighbour extends MemoryConsumer {
    Neighbour(TaskMemoryManager memory) {
      super(memory, memory.pageSizeBytes(), MemoryMode.ON_HEAP);
    }

    long tryToTake(long bytes) {
      long granted = acquireMemory(bytes);
      freeMemory(granted);
      return granted;
    }

    @Override
    public long spill(long size, MemoryConsumer trigger) {
      return 0;
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void itGivesMemoryUpForAnotherPartOfItsTask(boolean onAnotherThread) throws Exception {
    try (LocalSpark spark = new LocalSpark(SMALL_MEMORY.split(" "))) {
      JavaPairRDD<Long, byte[]> records = bytes(spark, 1, 40_000);
      JavaPairRDD<Long, byte[]> interrupted =
          records.mapToPair(
              pair -> {
                if (pair._2().length > 198_000) {
                  Neighbour join = new Neighbour(TaskContext.get().taskMemoryManager());
                  LongSupplier take = () -> join.tryToTake(8_000_000);
                  long granted =
                      onAnotherThread
                          ? CompletableFuture.supplyAsync(take::getAsLong).join()
                          : take.getAsLong();
                  assertThat(granted).isEqualTo(8_000_000);
                }
                return pair;
              });
      assertThat(records.filter(pair -> pair._2().length > 198_000).count()).isPositive();
      assertThat(digestOf(interrupted.partitionBy(new HashPartitioner(5))))
          .isEqualTo(digestOf(records));
    }
  }

  /** Sends one key to a partition that does not exist. */
  private static final class Faulty extends Partitioner {
    private static final long serialVersionUID = 1;
    private int records;

    @Override
    public int numPartitions() {
      return 3;
    }

    @Override
    public int getPartition(Object key) {
      return ++records == 50_000 ? -1 : records % 3;
    }
  }

  @Test
  void aMapThatFailsLeavesNoFileAndARemovedShuffleNeither() throws Exception {
    try (LocalSpark spark = new LocalSpark(SMALL_MEMORY.split(" "))) {
      assertThatThrownBy(() -> bytes(spark, 1, 60_000).partitionBy(new Faulty()).count())
          .hasMessageContaining("IndexOutOfBoundsException");
      assertThat(spark.total(TaskMetrics::diskBytesSpilled)).isPositive();
      assertThat(spark.files()).isEmpty();

      JavaPairRDD<Long, byte[]> empty = bytes(spark, MAPS, 0).partitionBy(new HashPartitioner(3));
      assertThat(empty.count()).isZero();
      assertThat(spark.files()).hasSize(3 * MAPS);
      int shuffle = LocalSpark.shuffleOf(empty).shuffleId();
      spark.context.sc().cleaner().get().doCleanupShuffle(shuffle, true);
      assertThat(spark.files()).isEmpty();
    }
  }
}
