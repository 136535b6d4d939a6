package dev.bobbin.spark.internal.write;

import java.io.Closeable;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a map's bytes by partition, in memory from the task's memory manager.
 *
 * <p>Each partition has an open block, which grows up to the codec's block size. A full one is
 * compressed at once, while it is still in the CPU's cache, and joins the {@link SealedBlocks}. So
 * nothing is sorted, and memory holds mostly compressed bytes.
 *
 * <p>It spills when any consumer of the task is short of memory. Open blocks belong to the writing
 * thread and need no lock, so a spill on another thread, such as the one that feeds a Python
 * worker, takes only the sealed blocks. The memory manager calls {@link #spill} under its own lock,
 * and so is never called under that of the sealed blocks.
 */
final class PartitionBuffers extends MemoryConsumer implements Closeable {
  private static final VarHandle BIG_ENDIAN_INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  private static final byte[] NO_BLOCK = {};
  private static final int FIRST_BLOCK_BYTES = 512;
  private static final int MIN_REQUEST_BYTES = 1 << 20;

  private final Thread writer = Thread.currentThread();
  private final TaskContext task;
  private final ShuffleWriteMetricsReporter metrics;
  private final BlockEncoder encoder;
  private final SealedBlocks sealed;
  private final long maxSealedBytes;
  private final byte[][] open;
  private final int[] filled;
  private final byte[] number = new byte[Integer.BYTES];
  private final AtomicLong reserved = new AtomicLong();

  /** The memory that is used without asking, so that a starved task still makes long spills. */
  private final long unreservedBytes;

  private byte[] encoded = NO_BLOCK;
  private volatile long openBytes;
  private long peakBytes;

  /**
   * Takes ownership of the encoder and the sealed blocks.
   *
   * @param maxSealedBytes beyond which blocks go to disk although there may be memory
   */
  PartitionBuffers(
      TaskContext task,
      ShuffleWriteMetricsReporter metrics,
      int partitions,
      BlockEncoder encoder,
      SealedBlocks sealed,
      long maxSealedBytes) {
    super(task.taskMemoryManager(), task.taskMemoryManager().pageSizeBytes(), MemoryMode.ON_HEAP);
    this.task = task;
    this.metrics = metrics;
    this.encoder = encoder;
    this.sealed = sealed;
    this.maxSealedBytes = maxSealedBytes;
    unreservedBytes = Math.max(MIN_REQUEST_BYTES, 64L * partitions);
    open = new byte[partitions][];
    filled = new int[partitions];
    Arrays.fill(open, NO_BLOCK);
  }

  /** Appends a big-endian length and then that many bytes, addressed as {@link Platform} does. */
  void putWithLength(int partition, @Nullable Object base, long offset, int length)
      throws IOException {
    byte[] block = open[partition];
    int at = filled[partition];
    if (length <= block.length - at - Integer.BYTES) {
      BIG_ENDIAN_INT.set(block, at, length);
      at += Integer.BYTES;
      Platform.copyMemory(base, offset, block, Platform.BYTE_ARRAY_OFFSET + (long) at, length);
      filled[partition] = at + length;
    } else {
      BIG_ENDIAN_INT.set(number, 0, length);
      put(partition, number, Platform.BYTE_ARRAY_OFFSET, Integer.BYTES);
      put(partition, base, offset, length);
    }
  }

  /** Appends bytes, addressed as {@link Platform} does. */
  void put(int partition, @Nullable Object base, long offset, int length) throws IOException {
    while (length > 0) {
      boolean full = filled[partition] == open[partition].length;
      if (full) {
        makeRoom(partition);
      }
      int at = filled[partition];
      int count = Math.min(length, open[partition].length - at);
      long target = Platform.BYTE_ARRAY_OFFSET + (long) at;
      Platform.copyMemory(base, offset, open[partition], target, count);
      filled[partition] = at + count;
      offset += count;
      length -= count;
      if (full) {
        reserve();
      }
    }
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the writing thread changes it.
  private void makeRoom(int partition) throws IOException {
    int size = open[partition].length;
    if (size == encoder.blockBytes()) {
      seal(partition);
    } else {
      int larger = (int) Math.min(encoder.blockBytes(), Math.max(FIRST_BLOCK_BYTES, 2L * size));
      open[partition] = Arrays.copyOf(open[partition], larger);
      openBytes += larger - size;
    }
  }

  private void seal(int partition) throws IOException {
    int length = encode(partition);
    sealed.add(partition, Arrays.copyOf(encoded, length));
    filled[partition] = 0;
  }

  /** Encodes a partition's open block into {@link #encoded}, and returns its length there. */
  private int encode(int partition) throws IOException {
    int room = encoder.maxEncodedBytes(open[partition].length);
    if (encoded.length < room) {
      encoded = new byte[room];
    }
    return encoder.encode(open[partition], filled[partition], encoded);
  }

  private long heldBytes() {
    return openBytes + sealed.bytes();
  }

  /** Asks for the memory that is in use, and spills if it is not granted. */
  private void reserve() throws IOException {
    peakBytes = Math.max(peakBytes, heldBytes());
    if (sealed.bytes() > maxSealedBytes) {
      long began = System.nanoTime();
      sealed.spill();
      metrics.incWriteTime(System.nanoTime() - began);
    }
    long missing = heldBytes() - unreservedBytes - reserved.get();
    if (missing > 0) {
      long wanted = Math.max(missing, Math.max(MIN_REQUEST_BYTES, reserved.get() / 8));
      reserved.addAndGet(taskMemoryManager.acquireExecutionMemory(wanted, this));
      if (heldBytes() - unreservedBytes > reserved.get()) {
        spill(missing, this);
      }
    }
  }

  @Override
  public long getUsed() {
    return reserved.get();
  }

  @Override
  public long spill(long size, MemoryConsumer trigger) throws IOException {
    long held = heldBytes();
    if (Thread.currentThread().equals(writer)) {
      for (int partition = 0; partition < open.length; partition++) {
        if (filled[partition] > 0) {
          seal(partition);
        }
        open[partition] = NO_BLOCK;
      }
      openBytes = 0;
    }
    long written = sealed.spill();
    if (written > 0) {
      task.taskMetrics().incMemoryBytesSpilled(held - openBytes);
      task.taskMetrics().incDiskBytesSpilled(written);
    }
    return releaseAllBut(Math.max(0, openBytes - unreservedBytes));
  }

  private long releaseAllBut(long kept) {
    long released = Math.max(0, reserved.getAndUpdate(now -> Math.min(now, kept)) - kept);
    if (released > 0) {
      taskMemoryManager.releaseExecutionMemory(released, this);
    }
    return released;
  }

  /** Writes all partitions, each as one stream of the codec. An empty one has no bytes at all. */
  void writeTo(DataFile file) throws IOException {
    for (int partition = 0; partition < open.length; partition++) {
      boolean hasSealed = sealed.holds(partition);
      if (hasSealed || filled[partition] > 0) {
        encoder.begin(file);
        if (hasSealed) {
          task.killTaskIfInterrupted();
          sealed.copy(partition, file);
        }
        if (filled[partition] > 0) {
          int length = encode(partition);
          file.write(encoded, 0, length);
        }
        encoder.end(file);
      }
      file.endPartition();
    }
  }

  /** Frees the memory and deletes the spills. The memory manager keeps this object. */
  @Override
  public void close() throws IOException {
    try (encoder;
        sealed) {
      task.taskMetrics().incPeakExecutionMemory(peakBytes);
      Arrays.fill(open, NO_BLOCK);
      Arrays.fill(filled, 0);
      openBytes = 0;
    } finally {
      releaseAllBut(0);
    }
  }
}
