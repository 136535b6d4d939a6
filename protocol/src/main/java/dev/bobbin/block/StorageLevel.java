package dev.bobbin.block;

/**
 * Where a cached block may be kept, and in which form. A level that ends in {@code _2} also keeps a
 * serialized copy on another node, on another rack where there is one.
 */
public enum StorageLevel {
  /** In memory as objects. A block that does not fit, or is evicted, is recomputed when needed. */
  MEMORY_ONLY(Memory.OBJECTS, false, 1),
  /** As {@link #MEMORY_ONLY}, but serialized: more compact, and decoded at each read. */
  MEMORY_ONLY_SER(Memory.BYTES, false, 1),
  /** In memory as objects. A block that does not fit, or is evicted, goes to the node's disk. */
  MEMORY_AND_DISK(Memory.OBJECTS, true, 1),
  /** As {@link #MEMORY_AND_DISK}, but serialized in memory too. */
  MEMORY_AND_DISK_SER(Memory.BYTES, true, 1),
  /** On the node's disk. */
  DISK_ONLY(Memory.NONE, true, 1),
  /** As {@link #MEMORY_AND_DISK_SER}, but outside the Java heap. */
  OFF_HEAP(Memory.DIRECT, true, 1),
  /** {@link #MEMORY_ONLY}, with a replica. */
  MEMORY_ONLY_2(Memory.OBJECTS, false, 2),
  /** {@link #MEMORY_ONLY_SER}, with a replica. */
  MEMORY_ONLY_SER_2(Memory.BYTES, false, 2),
  /** {@link #MEMORY_AND_DISK}, with a replica. */
  MEMORY_AND_DISK_2(Memory.OBJECTS, true, 2),
  /** {@link #MEMORY_AND_DISK_SER}, with a replica. */
  MEMORY_AND_DISK_SER_2(Memory.BYTES, true, 2),
  /** {@link #DISK_ONLY}, with a replica. */
  DISK_ONLY_2(Memory.NONE, true, 2),
  /** {@link #OFF_HEAP}, with a replica. */
  OFF_HEAP_2(Memory.DIRECT, true, 2);

  private enum Memory {
    NONE,
    OBJECTS,
    BYTES,
    DIRECT
  }

  private final Memory memory;
  private final boolean disk;
  private final int copies;

  StorageLevel(Memory memory, boolean disk, int copies) {
    this.memory = memory;
    this.disk = disk;
    this.copies = copies;
  }

  /** Returns whether a block may be kept in an executor's memory, on the heap or off it. */
  public boolean usesMemory() {
    return memory != Memory.NONE;
  }

  /** Returns whether a block in memory is kept outside the Java heap. */
  public boolean usesOffHeap() {
    return memory == Memory.DIRECT;
  }

  /** Returns whether a block may be kept on a node's disk. */
  public boolean usesDisk() {
    return disk;
  }

  /** Returns whether a block in memory is kept as objects rather than bytes. */
  public boolean keepsObjects() {
    return memory == Memory.OBJECTS;
  }

  /** Returns on how many nodes a block is kept. */
  public int copies() {
    return copies;
  }
}
