package dev.bobbin.storage;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Pair;
import java.util.Iterator;

/**
 * A selection of a shuffle's records, and the ways to read it. If the shuffle has a combiner, every
 * way gives one value per key. Whatever does not fit in memory goes through local files.
 *
 * <p>Reading throws {@link DataLostException} if a map's output is missing or damaged. Bobbin
 * implements this interface.
 */
public interface ShuffleReader<K, V> {

  /** One key of a {@link #join}, with its values on either side; one side may have none. */
  record Match<K, V, W>(K key, Iterator<V> left, Iterator<W> right) {}

  /** Selects partitions {@code start} until {@code end} instead, to coalesce small ones. */
  ShuffleReader<K, V> partitions(int start, int end);

  /**
   * Selects the output of maps {@code start} (inclusive) to {@code end} (exclusive), to split a
   * large partition.
   */
  ShuffleReader<K, V> maps(int start, int end);

  /** Reads the records in no particular order. */
  Records<Pair<K, V>> records();

  /** Reads the records in the order of their keys' bytes; see {@link Codec#forKeys}. */
  Records<Pair<K, V>> sorted();

  /**
   * Reads each key once, in sorted order. Its values stream, and can be read only until the records
   * are asked for the next key.
   */
  Records<Pair<K, Iterator<V>>> grouped();

  /**
   * Reads each key of either shuffle once, as {@link #grouped} does. Both must have been written
   * with the same key codec, number of partitions and choice of partition.
   */
  <W> Records<Match<K, V, W>> join(ShuffleReader<K, W> other);
}
