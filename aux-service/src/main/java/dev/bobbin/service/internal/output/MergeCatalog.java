package dev.bobbin.service.internal.output;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.ProtocolLimits;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tracks which of an attempt's map outputs wait to be merged, and which merged file serves which.
 * It lives in memory and never touches a disk. Every output in it holds one of the node's permits,
 * which bounds its size.
 */
final class MergeCatalog {
  /** Fewer outputs or partitions than this save too few reads to pay for a copy. */
  private static final int MIN_MEMBERS = 16;

  private static final int MIN_PARTITIONS = 8;

  /** Blocks this large on average are not merged: reading one costs more than seeking to it. */
  private static final int SMALL_BLOCK_BYTES = 64 << 10;

  /** Bounds the extra disk space that a merge takes while it runs. */
  private static final long FULL_BATCH_BYTES = 2L << 30;

  /** A shuffle this long without a commit is probably complete, so its batch need not be full. */
  private static final Duration QUIET = Duration.ofSeconds(2);

  /** Bounds the shuffles of one application that are tracked. Any more stay unmerged. */
  private static final int MAX_SHUFFLES = 4096;

  /** One shuffle. It changes under the catalog's lock; its merged outputs are read without it. */
  private static final class Entry {
    final Map<BlockId.ShuffleData, Long> waiting = new LinkedHashMap<>();
    final List<MergedOutput> merged = new CopyOnWriteArrayList<>();
    volatile @Nullable MergedOutput merging;
    int partitions;
    long lastCommit;

    /** Whether reducers have begun, so that no more outputs are waited for. */
    boolean complete;
  }

  private final Merger.Permits permits;
  private final Map<Integer, Entry> shuffles = new ConcurrentHashMap<>();

  @GuardedBy("this")
  private int nextNumber;

  @GuardedBy("this")
  private boolean closed;

  MergeCatalog(Merger.Permits permits) {
    this.permits = permits;
  }

  /** Returns the merged file that serves an output, or null. It is lock-free, for fetches. */
  @Nullable MergedOutput holderOf(BlockId.ShuffleData output) {
    Entry entry = shuffles.isEmpty() ? null : shuffles.get(output.shuffle());
    if (entry != null) {
      for (MergedOutput merged : entry.merged) {
        if (merged.slotOf(output) >= 0) {
          return merged;
        }
      }
    }
    return null;
  }

  /** Queues an output for merging, if that pays and a permit is free. */
  synchronized void offer(BlockId.ShuffleData output, int partitions, long length, long now) {
    if (closed
        || partitions < MIN_PARTITIONS
        || MergedOutput.sections(partitions) > ProtocolLimits.MAX_PARTITIONS
        || length / partitions >= SMALL_BLOCK_BYTES
        || (shuffles.size() >= MAX_SHUFFLES && !shuffles.containsKey(output.shuffle()))) {
      return;
    }
    Entry entry = shuffles.computeIfAbsent(output.shuffle(), shuffle -> new Entry());
    MergedOutput merging = entry.merging;
    boolean known =
        entry.waiting.containsKey(output)
            || (merging != null && merging.slotOf(output) >= 0)
            || holderOf(output) != null;
    if (!known
        && (entry.waiting.isEmpty() || entry.partitions == partitions)
        && permits.tryAcquire()) {
      entry.waiting.put(output, length);
      entry.partitions = partitions;
      entry.lastCommit = now;
      entry.complete = false;
    }
  }

  /** Makes a shuffle's waiting outputs due at once, or forgets them if they are too few. */
  synchronized void complete(int shuffle) {
    Entry entry = shuffles.get(shuffle);
    if (entry != null) {
      entry.complete = true;
      if (entry.waiting.size() < MIN_MEMBERS && entry.merging == null && entry.merged.isEmpty()) {
        removeShuffle(shuffle);
      }
    }
  }

  /** Returns the merged files that serve. */
  Stream<MergedOutput> mergedFiles() {
    return shuffles.values().stream().flatMap(entry -> entry.merged.stream());
  }

  /** Takes a batch that is due. The caller must {@link #finish} it before it asks again. */
  synchronized Optional<MergedOutput> nextBatch(long now) {
    for (Map.Entry<Integer, Entry> shuffle : shuffles.entrySet()) {
      Entry entry = shuffle.getValue();
      SortedMap<BlockId.ShuffleData, Long> batch = new TreeMap<>(MergedOutput.ORDER);
      long bytes = 0;
      for (Map.Entry<BlockId.ShuffleData, Long> oldest : entry.waiting.entrySet()) {
        batch.put(oldest.getKey(), oldest.getValue());
        bytes += oldest.getValue();
        if (isFull(batch.size(), bytes)) {
          break;
        }
      }
      boolean quiet = entry.complete || now - entry.lastCommit >= QUIET.toNanos();
      if (isFull(batch.size(), bytes) || (quiet && batch.size() >= MIN_MEMBERS)) {
        batch.keySet().forEach(entry.waiting::remove);
        entry.merging =
            MergedOutput.of(new MergedId(shuffle.getKey(), nextNumber++, entry.partitions), batch);
        return Optional.of(entry.merging);
      }
    }
    return Optional.empty();
  }

  private static boolean isFull(int members, long bytes) {
    return members == MergedOutput.MAX_MEMBERS || (bytes >= FULL_BATCH_BYTES && members > 1);
  }

  /** Returns false once the batch's shuffle has been removed. */
  boolean isWanted(MergedOutput batch) {
    Entry entry = shuffles.get(batch.id.shuffle());
    return entry != null && batch.equals(entry.merging);
  }

  /** Ends a batch, and returns whether it serves its members from now on. */
  synchronized boolean finish(MergedOutput batch, boolean written) {
    Entry entry = isWanted(batch) ? shuffles.get(batch.id.shuffle()) : null;
    int[] left = IntStream.range(0, batch.size()).filter(batch::serves).toArray();
    boolean serves = written && entry != null && left.length > 0;
    int kept = 0;
    if (entry != null) {
      if (serves) {
        entry.merged.add(batch);
        kept = batch.size();
      } else if (left.length < batch.size() && entry.partitions == batch.partitions()) {
        // The removal of a member has probably made the merge fail, so queue the others again.
        for (int slot : left) {
          entry.waiting.put(batch.member(slot), batch.length(slot));
        }
        kept = left.length;
      }
      entry.merging = null;
    }
    permits.release(batch.size() - kept);
    return serves;
  }

  /** Adds a merged file found on disk. It exists already, so it may overdraw the permits. */
  synchronized void restore(MergedOutput merged) {
    shuffles.computeIfAbsent(merged.id.shuffle(), shuffle -> new Entry()).merged.add(merged);
    permits.overdraw(merged.size());
  }

  /** Keeps new batches from taking the name of a file on disk, whether or not that can be read. */
  synchronized void reserve(MergedId found) {
    nextNumber = Math.max(nextNumber, found.number() + 1);
  }

  /** Stops serving an output, and returns the merged output that this leaves empty, if any. */
  synchronized Optional<MergedOutput> remove(BlockId.ShuffleData output) {
    Entry entry = shuffles.get(output.shuffle());
    if (entry == null) {
      return Optional.empty();
    }
    permits.release(entry.waiting.remove(output) == null ? 0 : 1);
    MergedOutput holder = holderOf(output);
    Stream.of(holder, entry.merging)
        .filter(merged -> merged != null && merged.slotOf(output) >= 0)
        .forEach(merged -> merged.remove(merged.slotOf(output)));
    return Optional.ofNullable(holder).filter(MergedOutput::isEmpty);
  }

  synchronized void drop(MergedOutput merged) {
    Entry entry = shuffles.get(merged.id.shuffle());
    permits.release(entry != null && entry.merged.remove(merged) ? merged.size() : 0);
  }

  synchronized void removeShuffle(int shuffle) {
    Entry entry = shuffles.remove(shuffle);
    if (entry != null) {
      permits.release(
          entry.waiting.size() + entry.merged.stream().mapToInt(MergedOutput::size).sum());
    }
  }

  synchronized void close() {
    closed = true;
    shuffles.keySet().forEach(this::removeShuffle);
  }
}
