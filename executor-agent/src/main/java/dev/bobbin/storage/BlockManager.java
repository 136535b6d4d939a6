package dev.bobbin.storage;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageException;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import java.io.InputStream;
import java.util.Iterator;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/**
 * Stores and reads an application's blocks, from one container. It is safe for use by many threads.
 *
 * <p>A block is looked for in this container's memory, on this node's disk, and then wherever the
 * master knows a copy. Blocks are immutable: the first put at a location wins, and objects that
 * were put or read must not be changed. Once a put returns, every container can find the block.
 * Failures are {@link StorageException}s; a block that cannot be read at the moment is one too, and
 * never an empty result. Bobbin implements this interface.
 */
public interface BlockManager extends AutoCloseable {

  /**
   * Opens the BlockManager of a container whose launch context the {@code BlockManagerMaster}
   * prepared. It takes {@code bobbin.memory.percent} of the heap for {@code bobbin.executor.cores}
   * threads, and up to {@code bobbin.memory.off-heap} of direct memory; open one per JVM.
   */
  static BlockManager open(Configuration conf) {
    for (Provider provider : ServiceLoader.load(Provider.class, Provider.class.getClassLoader())) {
      return provider.open(conf);
    }
    throw new IllegalStateException("Bobbin's JAR has lost its file under META-INF/services");
  }

  /** Connects {@link BlockManager#open} to Bobbin's implementation. Applications do not use it. */
  interface Provider {
    /** See {@link BlockManager#open}. */
    BlockManager open(Configuration conf);
  }

  /**
   * Stores records as a block.
   *
   * @return nothing if the block was stored. If it does not fit in memory and its level has no
   *     disk, all of its records, which the caller must close.
   */
  <T> Optional<Records<T>> putValues(
      BlockId.Partition block, StorageLevel level, Codec<T> codec, Iterator<T> values);

  /** Returns the records of a block that {@link #putValues} stored, if it exists anywhere. */
  <T> Optional<Records<T>> getValues(BlockId.Partition block, Codec<T> codec);

  /**
   * Returns a block's records, computing and storing them if it exists nowhere. Threads that ask
   * for one block at once, in whichever containers, compute it once, provided that it can be
   * stored.
   */
  <T> Records<T> getOrCompute(
      BlockId.Partition block,
      StorageLevel level,
      Codec<T> codec,
      Supplier<? extends Iterator<T>> compute);

  /**
   * Stores the rest of a stream as a block, of any size. The stream stays the caller's to close.
   *
   * @return false if it does not fit in memory and its level has no disk
   */
  boolean putBytes(BlockId.Partition block, StorageLevel level, InputStream bytes);

  /** Returns the bytes that {@link #putBytes} stored, if they exist anywhere. Close the stream. */
  Optional<InputStream> getBytes(BlockId.Partition block);

  /**
   * Starts an attempt at the output of one map of a shuffle that the master has registered.
   *
   * @param attempt different for each try of this map
   */
  <K, V> MapOutputWriter<K, V> writer(Shuffle<K, V> shuffle, int map, int attempt);

  /**
   * Selects one partition of a shuffle, all of whose maps must have committed. Reading fails if
   * they wrote another number of partitions, or had a combiner and {@code shuffle} has none.
   */
  <K, V> ShuffleReader<K, V> reader(Shuffle<K, V> shuffle, int partition);

  /**
   * Returns the exact bytes, as stored, of each partition of a shuffle, all of whose maps must have
   * committed. It asks the nodes.
   *
   * @throws DataLostException if a map's output is missing
   */
  long[] partitionBytes(Shuffle<?, ?> shuffle);

  /** Serializes a value once and stores it in pieces, under an id that is not in use. */
  <T> void putBroadcast(int id, T value, Codec<T> codec);

  /**
   * Returns a broadcast's value. All threads of this container get the same object.
   *
   * @throws DataLostException if there is no such broadcast
   */
  <T> T getBroadcast(int id, Codec<T> codec);

  /** Returns what the whole application has stored, by asking the master. */
  StorageStatus status();

  /**
   * Leaves the application. Blocks in memory go to the node if their level allows disk, and what is
   * on the node stays readable.
   */
  @Override
  void close();
}
