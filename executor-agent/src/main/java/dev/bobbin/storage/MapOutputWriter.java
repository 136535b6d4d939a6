package dev.bobbin.storage;

/** Writes one attempt of one map. Readers see all of it, after {@link #commit}, or none of it. */
public interface MapOutputWriter<K, V> extends ShuffleWriter<K, V>, AutoCloseable {

  /**
   * Stores the output on this node, where it outlives the container, and offers it to the master.
   * If an answer is lost on the way, it asks again.
   *
   * @return false if the master had already chosen another attempt; this one is then deleted
   * @throws dev.bobbin.block.StorageException if that fails. Where the master stayed out of reach,
   *     it may have chosen this attempt, so the output is kept.
   */
  boolean commit();

  /** Discards the output, unless it was committed. It never touches another attempt's. */
  @Override
  void close();
}
