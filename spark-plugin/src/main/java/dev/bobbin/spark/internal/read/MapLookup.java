package dev.bobbin.spark.internal.read;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskContext$;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.Iterator;
import scala.collection.Seq;

/** Asks Spark where one task's blocks are, at its start and again when they may have moved. */
record MapLookup(
    int shuffle,
    LocationCache cache,
    Supplier<Iterator<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>>> tracker) {

  /** Tries twice: a move destroys the broadcast of locations, also while it is being read. */
  Iterator<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>> outputs() {
    return withoutFailingTask().orElseGet(tracker);
  }

  /** Returns each map's location, of at most this age. It is empty if any output is lost. */
  Map<Long, BlockManagerId> locations(Duration maxAge) {
    cache.dropIfOlder(shuffle, maxAge);
    Map<Long, BlockManagerId> byMap = new HashMap<>();
    var outputs = withoutFailingTask().orElse(null);
    while (outputs != null && outputs.hasNext()) {
      var output = outputs.next();
      for (var blocks = output._2().iterator(); blocks.hasNext(); ) {
        byMap.put(((ShuffleBlockId) blocks.next()._1()).mapId(), output._1());
      }
    }
    return byMap;
  }

  /** Hides the task, because creating a fetch failure fails it even if the failure is caught. */
  private Optional<Iterator<Tuple2<BlockManagerId, Seq<Tuple3<BlockId, Object, Object>>>>>
      withoutFailingTask() {
    TaskContext task = TaskContext.get();
    TaskContext$.MODULE$.unset();
    try {
      return Optional.of(tracker.get());
    } catch (Exception e) {
      if (e instanceof FetchFailedException) {
        return Optional.empty();
      }
      throw e;
    } finally {
      TaskContext$.MODULE$.setTaskContext(task);
    }
  }
}
