package dev.bobbin.storage;

/**
 * Takes the records of one map, on one thread. A record is encoded before a write returns, so the
 * caller may reuse its objects. A write may block while a spill goes to the node.
 */
public interface ShuffleWriter<K, V> {

  /** Writes a record to the partition that the hash of its key's bytes picks. */
  void write(K key, V value);

  /** Writes a record to a partition of the caller's choice, as a custom partitioner would. */
  void write(int partition, K key, V value);
}
