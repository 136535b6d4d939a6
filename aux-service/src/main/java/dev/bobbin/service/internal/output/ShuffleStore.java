package dev.bobbin.service.internal.output;

import static java.util.Comparator.comparingInt;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.NodeStorage;
import dev.bobbin.service.internal.storage.block.DiskStore;
import dev.bobbin.service.internal.storage.block.PublishedFiles.Integrity;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.function.BiConsumer;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The map outputs of one application attempt, each served from its own files or from a merged file.
 *
 * <p>A merge writes its file, adds it to the catalog, and only then deletes the originals. So at
 * any moment, even after a crash, each output is whole in at least one place, and a reader that
 * finds an original gone finds it in the catalog.
 *
 * <p>A merged file that cannot be read after a restart is kept. Its members are unknown until it
 * can be read, so meanwhile no output of its shuffle is reported as missing.
 */
public final class ShuffleStore implements Merger.Client {
  private static final Logger LOG = LoggerFactory.getLogger(ShuffleStore.class);

  /** {@link #load} leads from NEW through RECOVERED to LOADED, and resumes after a failure. */
  private enum State {
    NEW,
    /** The files of an earlier run have been charged to the quota, which must happen only once. */
    RECOVERED,
    LOADED
  }

  final DiskStore originals;
  final MergedStore merged;
  final MergeCatalog catalog;
  private final Merger merger;
  private final String application;

  /** The merged files not yet in the catalog, latest first. Only changes take this store's lock. */
  private final Set<MergedId> unread =
      new ConcurrentSkipListSet<>(
          comparingInt(MergedId::number)
              .thenComparingInt(MergedId::partitions)
              .reversed()
              .thenComparingInt(MergedId::shuffle));

  private volatile State state = State.NEW;

  /** Creates the store. It touches no disk until it is first used. */
  public ShuffleStore(DiskStore originals, Merger merger) {
    this.originals = originals;
    this.merger = merger;
    application = originals.application();
    merged = new MergedStore(originals, true);
    catalog = new MergeCatalog(merger.permits);
    merger.clients.add(this);
  }

  /** As {@link DiskStore#commitMapOutput}. The first commit wins, even if it was merged since. */
  public long commit(
      BlockId.ShuffleData output, int partitions, List<BlockId> spills, String container)
      throws IOException {
    load();
    OptionalLong length = mergedLength(output);
    if (length.isEmpty()) {
      long committed;
      try {
        committed = originals.commitMapOutput(output, partitions, spills, container);
      } catch (StatusException | NoSuchFileException e) {
        // If this call is a repetition, the first has used up the spills, and may have been merged.
        if (FailureKind.of(e) != FailureKind.MISSING || searchHolderOf(output) == null) {
          throw e;
        }
        return mergedLength(output).orElseThrow(() -> StatusException.of(e));
      }
      // An earlier commit may have been merged just now.
      length = mergedLength(output);
      if (length.isEmpty()) {
        if (merger.isOn()) {
          catalog.offer(output, partitions, committed, merger.nanoClock.getAsLong());
        }
        return committed;
      }
      originals.remove(output, container);
    }
    for (BlockId spill : spills) {
      if (spill instanceof BlockId.TempShuffle) {
        originals.remove(spill, container);
      }
    }
    return length.getAsLong();
  }

  private OptionalLong mergedLength(BlockId.ShuffleData output) {
    MergedOutput holder = catalog.holderOf(output);
    int slot = holder == null ? -1 : holder.slotOf(output);
    return holder == null || slot < 0 ? OptionalLong.empty() : OptionalLong.of(holder.length(slot));
  }

  /** Refuses a copy of an output that is in a merged file, which a reader would get instead. */
  public void checkNotMerged(BlockId.ShuffleData output) throws IOException {
    if (searchHolderOf(output) != null) {
      throw StatusException.invalid("This node has another " + output.name());
    }
  }

  /** Returns, for each partition, how many bytes the outputs have together. */
  public long[] measure(RequestedOutputs wanted, int partitions) throws IOException {
    load();
    long[] totals = new long[partitions];
    for (BlockId.ShuffleData output; (output = wanted.peek()) != null; ) {
      MergedOutput holder = catalog.holderOf(output);
      if (holder != null) {
        try {
          for (int slot : wanted.takeAllIn(holder, partitions).stream().toArray()) {
            merged.addSizes(new MergedStore.Member(holder, slot), 0, totals);
          }
        } catch (StatusException e) {
          throw failed(holder, e);
        }
      } else if (addSizesOfOriginal(output, totals)) {
        wanted.takeFirst();
      }
    }
    return totals;
  }

  /** Returns false, having added nothing, if the output has been merged meanwhile. */
  private boolean addSizesOfOriginal(BlockId.ShuffleData output, long[] totals) throws IOException {
    long[] sizes = new long[totals.length];
    try {
      new OwnOutputs(originals, totals.length).addSizes(output, 0, sizes);
    } catch (StatusException | NoSuchFileException e) {
      if (searchHolderOf(output) == null) {
        throw e;
      }
      return false;
    }
    Arrays.setAll(totals, partition -> totals[partition] + sizes[partition]);
    return true;
  }

  /** Checks the outputs' files and reports each result. It deletes a merged file that is lost. */
  public void check(
      RequestedOutputs wanted, int partitions, BiConsumer<BlockId.ShuffleData, Integrity> results) {
    load();
    for (BlockId.ShuffleData output; (output = wanted.peek()) != null; ) {
      MergedOutput holder = catalog.holderOf(output);
      if (holder == null) {
        results.accept(output, checkUnmerged(output, partitions));
        wanted.takeFirst();
        continue;
      }
      Integrity found = merged.check(holder.id, MergedOutput.sections(holder.partitions()));
      if (found == Integrity.LOST) {
        drop(holder);
      } else {
        wanted.takeAllIn(holder, partitions).stream()
            .forEach(slot -> results.accept(holder.member(slot), found));
      }
    }
  }

  private Integrity checkUnmerged(BlockId.ShuffleData output, int partitions) {
    Integrity found = originals.check(output, partitions);
    try {
      return found == Integrity.INTACT || searchHolderOf(output) != null ? Integrity.INTACT : found;
    } catch (IOException unreadable) {
      return Integrity.UNKNOWN;
    }
  }

  /** Removes an output. Its merged copy goes first, so that no reader falls back to it. */
  public void remove(BlockId.ShuffleData output) {
    load();
    catalog.remove(output).ifPresent(this::drop);
    originals.delete(output);
  }

  /** Removes all outputs of a shuffle, the merged ones first. */
  public void remove(int shuffle) {
    load();
    synchronized (this) {
      unread.removeIf(id -> id.shuffle() == shuffle);
    }
    catalog.removeShuffle(shuffle);
    merged.deleteIf(id -> id.shuffle() == shuffle);
    originals.deleteIf(BlockGroup.shuffle(shuffle)::contains);
  }

  /** Returns the shuffles that have a merged file. */
  public IntStream mergedShuffles() {
    return merged.list().stream().mapToInt(MergedId::shuffle);
  }

  /** Stops merging, and has the merged files deleted in the background. It never blocks. */
  public void destroy(NodeStorage storage) {
    merger.clients.remove(this);
    catalog.close();
    storage.destroy(merged);
  }

  /**
   * Returns the merged file that serves an output whose original could not be opened, or null. It
   * first retries the merged files that were unreadable.
   *
   * @throws IOException if it may be in a merged file that still cannot be read
   */
  @Nullable MergedOutput searchHolderOf(BlockId.ShuffleData output) throws IOException {
    IOException failure = null;
    for (MergedId id : unread) {
      try {
        if (id.shuffle() == output.shuffle() && catalog.holderOf(output) == null) {
          restore(id);
        }
      } catch (IOException e) {
        failure = e;
      }
    }
    MergedOutput holder = catalog.holderOf(output);
    if (holder == null && failure != null) {
      throw failure;
    }
    return holder;
  }

  /**
   * Handles a failed read of a merged file, and returns the failure to report. Damage to the file's
   * own structure loses all its members, so the file is deleted and no single member is blamed.
   */
  StatusException failed(MergedOutput holder, StatusException failure) {
    if (FailureKind.of(failure) != FailureKind.DAMAGED) {
      return failure;
    }
    drop(holder);
    return StatusException.notFound("The merged output " + failure.getMessage());
  }

  @Override
  public boolean mergeOnce(long now, IntConsumer throttle) {
    MergedOutput batch = catalog.nextBatch(now).orElse(null);
    if (batch == null) {
      return false;
    }
    OwnOutputs source = new OwnOutputs(originals, batch.partitions());
    new Merge(catalog, merged, batch)
        .run(
            source,
            member -> member,
            throttle,
            member -> {
              if (batch.equals(catalog.holderOf(member))) {
                originals.delete(member);
              }
            });
    return true;
  }

  private void drop(MergedOutput holder) {
    catalog.drop(holder);
    merged.delete(holder.id);
  }

  /**
   * Recovers both stores and rebuilds the catalog from the files, unless that has been done. Where
   * an output is in two places, its original wins, and otherwise its later merge.
   */
  public void load() {
    if (state == State.LOADED) {
      return;
    }
    synchronized (this) {
      if (state == State.LOADED) {
        return;
      }
      if (state == State.NEW) {
        originals.recover();
        merged.recover();
        state = State.RECOVERED;
      }
      unread.addAll(merged.list());
      unread.forEach(catalog::reserve);
      for (MergedId id : unread) {
        try {
          restore(id);
        } catch (IOException e) {
          LOG.warn("{}: {}. It is read again when a fetch needs it.", application, e.getMessage());
        }
      }
      state = State.LOADED;
    }
  }

  /** Adds a merged file to the catalog, or deletes it if it is damaged or serves no member. */
  private synchronized void restore(MergedId id) throws IOException {
    if (!unread.contains(id)) {
      return;
    }
    MergedOutput found;
    try {
      found = MergedOutput.read(merged, id);
    } catch (IOException | UncheckedIOException | StatusException e) {
      if (!FailureKind.of(e).provesLoss()) {
        throw new IOException(
            "Cannot read the merged output " + id + ": " + StatusException.of(e).getMessage(), e);
      }
      LOG.warn("{}: dropping a merged output: {}", application, e.getMessage());
      merged.delete(id);
      unread.remove(id);
      return;
    }
    for (int slot = 0; slot < found.size(); slot++) {
      if (originals.contains(found.member(slot)) || catalog.holderOf(found.member(slot)) != null) {
        found.remove(slot);
      }
    }
    catalog.restore(found);
    unread.remove(id);
    if (found.isEmpty()) {
      drop(found);
    }
  }
}
