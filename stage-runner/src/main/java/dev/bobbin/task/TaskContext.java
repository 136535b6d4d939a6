package dev.bobbin.task;

import dev.bobbin.codec.Pair;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleReader;
import dev.bobbin.storage.ShuffleWriter;
import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;

/**
 * A running task's access to the data that its stage declared. Every reader and writer that it
 * returns is closed when the task ends, and what the task wrote is committed only if it returns
 * normally. Only the task's thread may use it. Bobbin implements this interface.
 */
public interface TaskContext {

  /** Returns the task's number within its stage. */
  int partition();

  /** Returns how many earlier attempts this task has had. One of them may still be running. */
  int attempt();

  /** Returns the YARN container id of the executor. */
  String executor();

  /**
   * Returns this task's own copy of the job's configuration, as the driver had it when it ran the
   * stage or declared the cache. On its default file system, a relative path is resolved as the
   * command's inputs are.
   */
  Configuration configuration();

  /** Reads the lines of this task's split. */
  Records<Line> read(TextInput text);

  /** Reads this task's partition of a cache, computing it first if it is stored nowhere. */
  default <T> Records<T> read(Cache<T> cache) {
    return read(cache, partition());
  }

  /** Reads any partition of a cache, computing it first if it is stored nowhere. */
  <T> Records<T> read(Cache<T> cache, int partition);

  /** Reads this task's partition of a shuffle, in no particular order. */
  default <K, V> Records<Pair<K, V>> read(Shuffle<K, V> shuffle) {
    return reader(shuffle).records();
  }

  /** Returns a broadcast's value. All tasks of an executor share it, so none may change it. */
  <T> T read(Broadcast<T> broadcast);

  /** Selects this task's partition of a shuffle, to sort, group or join. */
  <K, V> ShuffleReader<K, V> reader(Shuffle<K, V> shuffle);

  /** Returns the writer of this task's output to a shuffle. */
  <K, V> ShuffleWriter<K, V> writer(Shuffle<K, V> shuffle);

  /** Returns the buffered stream of this task's part of the job's output. */
  OutputStream output();
}
