package dev.bobbin.job.internal.executor;

import dev.bobbin.protocol.internal.settings.Settings;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * How the memory of a job's container is divided, in MiB. The rest is the JVM's overhead.
 *
 * @param network direct memory for sockets
 * @param offHeap direct memory for {@code OFF_HEAP} blocks
 */
public record ContainerMemory(int container, int heap, int network, int offHeap) {
  /** Metaspace, compiled code, stacks and the C heap, with Hadoop's client loaded. */
  private static final int FIXED_OVERHEAD = 112;

  private static final int MIN_NETWORK = 24;
  private static final int MIN_HEAP = 64;
  private static final int MIN_HEAP_PER_CORE = 6;

  /** The Fair Scheduler rounds to this, and the Capacity Scheduler to the minimum allocation. */
  private static final String FAIR_INCREMENT_KEY = "yarn.scheduler.increment-allocation-mb";

  private static final int FAIR_INCREMENT_MB = 1024;

  /**
   * Divides the container that YARN will grant the driver. The JVM's options are fixed before YARN
   * answers, so this repeats YARN's rounding, using the client's configuration.
   */
  public static ContainerMemory ofDriver(Configuration conf) {
    int asked = megabytes(Settings.DRIVER_MEMORY.get(conf));
    int minimum =
        conf.getInt(
            YarnConfiguration.RM_SCHEDULER_MINIMUM_ALLOCATION_MB,
            YarnConfiguration.DEFAULT_RM_SCHEDULER_MINIMUM_ALLOCATION_MB);
    int step =
        conf.get(YarnConfiguration.RM_SCHEDULER, "").endsWith(".FairScheduler")
            ? conf.getInt(FAIR_INCREMENT_KEY, FAIR_INCREMENT_MB)
            : minimum;
    int rounded = Math.max(asked, minimum);
    rounded += Math.floorMod(-rounded, Math.max(1, step));
    int maximum =
        conf.getInt(
            YarnConfiguration.RM_SCHEDULER_MAXIMUM_ALLOCATION_MB,
            YarnConfiguration.DEFAULT_RM_SCHEDULER_MAXIMUM_ALLOCATION_MB);
    return onHeap(Math.max(asked, Math.min(rounded, maximum)));
  }

  /**
   * Divides the container that an executor asks for.
   *
   * @throws IllegalArgumentException if the settings leave too little heap
   */
  public static ContainerMemory ofExecutor(Configuration conf) {
    return ofExecutor(conf, megabytes(Settings.EXECUTOR_MEMORY.get(conf)));
  }

  /**
   * Divides the container that YARN has granted. The heap does not return pages promptly, so the
   * off-heap part is reserved from the start.
   */
  public static ContainerMemory ofExecutor(Configuration conf, int granted) {
    ContainerMemory whole = onHeap(granted);
    int offHeap = megabytes(Settings.OFF_HEAP_MEMORY.get(conf));
    if (offHeap == 0) {
      offHeap = whole.heap / (Settings.LEVEL.get(conf).usesOffHeap() ? 3 : 32);
    }
    int heap = whole.heap - offHeap;
    int cores = Settings.EXECUTOR_CORES.get(conf);
    int needed = Math.max(MIN_HEAP, MIN_HEAP_PER_CORE * cores);
    if (heap < needed) {
      String key = Settings.OFF_HEAP_MEMORY.key();
      throw new IllegalArgumentException(
          "An executor of %dm, with %dm off the heap, has %dm of heap, and needs %dm for %d cores. Raise --executor-memory, or lower --executor-cores or %s."
              .formatted(granted, offHeap, Math.max(0, heap), needed, cores, key));
    }
    return new ContainerMemory(whole.container, heap, whole.network, offHeap);
  }

  private static ContainerMemory onHeap(int container) {
    int network = Math.max(MIN_NETWORK, container / 16);
    // The collector's tables and the allocator's slack grow with the container.
    return new ContainerMemory(
        container, container - network - FIXED_OVERHEAD - container / 16, network, 0);
  }

  public long offHeapBytes() {
    return (long) offHeap << 20;
  }

  private static int megabytes(long bytes) {
    return (int) ((bytes + (1 << 20) - 1) >> 20);
  }
}
