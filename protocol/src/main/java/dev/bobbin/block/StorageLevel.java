package dev.bobbin.block;

/** Where a cached block may be kept, and in which form. */
public enum StorageLevel {
  /** As objects. A block that does not fit, or is evicted, is computed again when needed. */
  MEMORY_ONLY,
  /** As {@link #MEMORY_ONLY}, but serialized: more compact, and decoded at each read. */
  MEMORY_ONLY_SER,
  /** As objects. A block that does not fit, or is evicted, goes to the node's disk. */
  MEMORY_AND_DISK,
  /** As {@link #MEMORY_AND_DISK}, but serialized in memory too. */
  MEMORY_AND_DISK_SER,
  /** On the node's disk. */
  DISK_ONLY;

  /** Returns whether a block may be kept in an executor's memory. */
  public boolean usesMemory() {
    return this != DISK_ONLY;
  }

  /** Returns whether a block may be kept on a node's disk. */
  public boolean usesDisk() {
    return this != MEMORY_ONLY && this != MEMORY_ONLY_SER;
  }

  /** Returns whether a block in memory is kept as objects rather than bytes. */
  public boolean keepsObjects() {
    return this == MEMORY_ONLY || this == MEMORY_AND_DISK;
  }
}
