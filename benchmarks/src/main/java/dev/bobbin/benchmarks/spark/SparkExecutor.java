package dev.bobbin.benchmarks.spark;

import dev.bobbin.benchmarks.work.CachedRow;
import dev.bobbin.benchmarks.work.Commands;
import dev.bobbin.benchmarks.work.MapRecords;
import java.io.IOException;
import java.io.InputStream;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.storage.ShuffleBlockId;
import org.apache.spark.storage.StorageLevel;
import scala.Option;
import scala.Product2;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** Spark's BlockManager and shuffle writers, called directly inside a local executor. */
@SuppressWarnings("deprecation") // Nothing else gives the shuffle manager.
final class SparkExecutor implements Commands.Handler {
  private static final ClassTag<CachedRow> ROWS = ClassTag.apply(CachedRow.class);

  /** Static, so that a task finds them without their being serialized. */
  private static final Map<Integer, MapRecords> RECORDS = new ConcurrentHashMap<>();

  private final JavaSparkContext spark =
      new JavaSparkContext(SparkSettings.withKryo("executor").setMaster("local[2]"));
  private final BlockManager blocks = SparkEnv.get().blockManager();
  private List<CachedRow> rows = List.of();
  private int lastId = 1000;

  private SparkExecutor() {
    spark.setLogLevel("WARN");
  }

  public static void main(String[] args) {
    Commands.serve(new SparkExecutor());
  }

  @Override
  public long[] run(String command, List<String> arguments) throws Exception {
    int count = Integer.parseInt(arguments.get(0));
    return switch (command) {
      case "write" -> write(count, Integer.parseInt(arguments.get(1)));
      case "get" -> get(count, Integer.parseInt(arguments.get(1)));
      default -> cache(command.equals("put"), count);
    };
  }

  private long[] write(int count, int partitions) {
    JavaPairRDD<Long, byte[]> empty = spark.parallelizePairs(List.of(), 1);
    JavaPairRDD<Long, byte[]> shuffled = empty.partitionBy(new HashPartitioner(partitions));
    ShuffleHandle handle =
        ((ShuffleDependency<?, ?, ?>) shuffled.rdd().dependencies().head()).shuffleHandle();
    JavaRDD<Integer> oneTask = spark.parallelize(List.of(0), 1);
    long[] answer = oneTask.map(only -> writeInTask(handle, count, partitions)).first();
    SparkEnv.get().shuffleManager().unregisterShuffle(handle.shuffleId());
    return answer;
  }

  private static long[] writeInTask(ShuffleHandle handle, int count, int partitions)
      throws IOException {
    MapRecords records = RECORDS.computeIfAbsent(count, MapRecords::new);
    SparkEnv env = SparkEnv.get();
    TaskContext task = TaskContext.get();
    Iterator<Product2<Long, byte[]>> input =
        new Iterator<>() {
          private int next;

          @Override
          public boolean hasNext() {
            return next < count;
          }

          @Override
          public Product2<Long, byte[]> next() {
            return new Tuple2<>(records.keys[next], records.values[next++]);
          }
        };
    long start = System.nanoTime();
    ShuffleWriter<Long, byte[]> writer =
        env.shuffleManager().getWriter(handle, 0, task, task.taskMetrics().shuffleWriteMetrics());
    writer.write(CollectionConverters.asScala(input));
    writer.stop(true);
    long nanos = System.nanoTime() - start;

    long digest = 0;
    org.apache.spark.serializer.SerializerInstance serializer = env.serializer().newInstance();
    for (int partition = 0; partition < partitions; partition++) {
      ShuffleBlockId block = new ShuffleBlockId(handle.shuffleId(), 0, partition);
      try (InputStream in =
          env.serializerManager()
              .wrapStream(block, env.blockManager().getLocalBlockData(block).createInputStream())) {
        for (scala.collection.Iterator<Tuple2<Object, Object>> stored =
                serializer.deserializeStream(in).asKeyValueIterator();
            stored.hasNext(); ) {
          Tuple2<Object, Object> record = stored.next();
          digest += MapRecords.digest((Long) record._1(), (byte[]) record._2());
        }
      }
    }
    return new long[] {nanos, digest};
  }

  private long[] get(int gets, int threads) {
    RDDBlockId[] ids =
        IntStream.range(0, CachedRow.BLOCKS)
            .mapToObj(partition -> new RDDBlockId(999, partition))
            .toArray(RDDBlockId[]::new);
    for (RDDBlockId id : ids) {
      blocks.putSingle(
          id, id.splitIndex(), StorageLevel.MEMORY_ONLY(), true, ClassTag.apply(Integer.class));
    }
    // Run each thread as its own task, so that they do not contend for Spark's per-task lock list.
    JavaRDD<Integer> oneEach = spark.parallelize(Collections.nCopies(threads, 0), threads);
    List<long[]> tasks = oneEach.map(only -> getInTask(ids, gets)).collect();
    return new long[] {
      tasks.stream().mapToLong(task -> task[0]).max().orElseThrow(),
      tasks.stream().mapToLong(task -> task[1]).sum()
    };
  }

  private static long[] getInTask(RDDBlockId[] ids, int gets) {
    BlockManager blocks = SparkEnv.get().blockManager();
    Option<TaskContext> task = Option.apply(TaskContext.get());
    long sum = 0;
    long start = System.nanoTime();
    for (int get = 0; get < gets; get++) {
      RDDBlockId id = ids[get % CachedRow.BLOCKS];
      sum += (Integer) blocks.getLocalValues(id).get().data().next();
      blocks.releaseLock(id, task);
    }
    return new long[] {System.nanoTime() - start, sum};
  }

  @SuppressWarnings("unchecked") // The block holds rows.
  private long[] cache(boolean timePut, int count) {
    if (rows.isEmpty()) {
      rows = CachedRow.generate(count);
    }
    RDDBlockId block = new RDDBlockId(++lastId, 0);
    long start = System.nanoTime();
    blocks.putIterator(
        block,
        CollectionConverters.asScala(rows.iterator()),
        StorageLevel.MEMORY_ONLY_SER(),
        true,
        ROWS);
    long put = System.nanoTime();
    long digest =
        CachedRow.digest(
            (Iterator<CachedRow>)
                (Iterator<?>)
                    CollectionConverters.asJava(blocks.getLocalValues(block).get().data()));
    long read = System.nanoTime();
    blocks.removeBlock(block, true);
    return new long[] {timePut ? put - start : read - put, digest};
  }
}
