package dev.bobbin.job;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.storage.Handle;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleReader;
import dev.bobbin.storage.StorageStatus;
import dev.bobbin.task.Broadcast;
import dev.bobbin.task.TextInput;
import java.util.List;
import org.apache.hadoop.conf.Configuration;

/**
 * The driver's view of a running job. It belongs to the thread that called {@link JobMain#run}, and
 * runs one stage at a time. Bobbin implements this interface.
 */
public interface Job {
  /**
   * Returns the configuration that the job was submitted with. The tasks of later stages see what
   * the driver sets in it. On its default file system, a relative path is resolved as the command's
   * inputs are.
   */
  Configuration configuration();

  /**
   * Returns {@code --partitions}. Without that option, the first call fixes the number, from the
   * executors' cores and the size of the text opened so far.
   */
  int partitions();

  /** Returns the storage level that {@code --level} names. */
  StorageLevel level();

  /**
   * Returns whether {@code --out} was given, so that a stage must write the job's output. Without
   * it, that output goes to the terminal.
   */
  boolean hasOutput();

  /**
   * Opens text files, compressed or not.
   *
   * @param paths files, folders or globs. Folders are read to any depth, without the names that
   *     start with a dot or an underscore.
   * @throws IllegalArgumentException if a path matches nothing
   */
  TextInput text(List<String> paths);

  /** Declares a shuffle of {@link #partitions} partitions, for one stage to write. */
  <K, V> Shuffle<K, V> shuffle(String name, Codec<K> keys, Codec<V> values);

  /** Broadcasts a snapshot of a value; tasks do not see later changes to it. */
  <T> Broadcast<T> broadcast(T value, Codec<T> codec);

  /** Starts to declare a stage of up to 1,048,576 tasks. */
  Stage stage(String name, int tasks);

  /**
   * Deletes a shuffle, cache or broadcast from every executor and node. No new stage may read it.
   * Its lineage is kept, so that data derived from it can still be recomputed after a loss.
   */
  void free(Handle data);

  /**
   * Returns the exact bytes, as stored, of each partition of a shuffle that a stage has written.
   * With them, a stage can coalesce small partitions or split a large one; see {@link
   * ShuffleReader}.
   */
  long[] partitionBytes(Shuffle<?, ?> shuffle);

  /** Returns the job's current use of memory and disk. */
  StorageStatus status();

  /** Prints a line on the standard output of the command that submitted the job. */
  default void print(String line) {
    print(line.getBytes(UTF_8));
  }

  /** As {@link #print(String)}, for a line in any encoding. */
  void print(byte[] line);
}
