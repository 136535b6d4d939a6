package dev.bobbin.spark;

import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.MapOutputTracker;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.util.Clock;
import org.apache.spark.util.SystemClock;
import scala.Function2;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.Iterator;
import scala.collection.JavaConverters;
import scala.collection.Seq;

/** Fetches ranges with Spark's own fetcher, which cleans up after itself when the task ends. */
final class SparkFetcher {
  private SparkFetcher() {}

  static BlockStreams start(ReadContext read, List<Range> ranges) {
    read.counters().blocksLeftToSpark.inc(ranges.size());
    SparkEnv env = read.env();
    ReadSettings settings = read.settings();
    Iterator<Tuple2<BlockId, InputStream>> blocks =
        new ShuffleBlockFetcherIterator(
                read.context(),
                env.blockManager().blockStoreClient(),
                env.blockManager(),
                env.mapOutputTracker(),
                JavaConverters.asScalaIterator(byExecutor(ranges).iterator()),
                env.serializerManager()::wrapStream,
                settings.maxBytesInFlight,
                settings.maxRequestsInFlight,
                settings.maxBlocksPerAddress,
                settings.maxFetchToMemory,
                settings.maxAttemptsWithoutMemory,
                settings.detectsDamage,
                settings.detectsDamageEarly,
                settings.hasChecksums,
                settings.checksumAlgorithm,
                read.metrics(),
                read.batched(),
                new SystemClock())
            .toCompletionIterator();
    return () -> blocks.hasNext() ? blocks.next()._2() : null;
  }

  /** Returns the signature of the constructor that {@link #start} calls. */
  static Class<?>[] parameterTypes() {
    return new Class<?>[] {
      TaskContext.class,
      BlockStoreClient.class,
      BlockManager.class,
      MapOutputTracker.class,
      Iterator.class,
      Function2.class,
      long.class,
      int.class,
      int.class,
      long.class,
      int.class,
      boolean.class,
      boolean.class,
      boolean.class,
      String.class,
      ShuffleReadMetricsReporter.class,
      boolean.class,
      Clock.class
    };
  }

  /** Groups blocks by executor: Spark keeps only the last list of a local one named twice. */
  private static List<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> byExecutor(
      List<Range> ranges) {
    Map<BlockManagerId, List<Tuple3<BlockId, Object, Object>>> blocks = new HashMap<>();
    for (Range range : ranges) {
      blocks.computeIfAbsent(range.writer(), first -> new ArrayList<>()).addAll(range.blocks());
    }
    List<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> lists = new ArrayList<>();
    blocks.forEach(
        (writer, list) -> lists.add(new Tuple2<>(writer, JavaConverters.asScalaBuffer(list))));
    return lists;
  }
}
