package dev.bobbin.service.internal.shuffle;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.CheckOutputs;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.protocol.internal.wire.MeasureShuffle;
import dev.bobbin.protocol.internal.wire.MissingOutputs;
import dev.bobbin.protocol.internal.wire.PartitionSizes;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.disk.DiskStore;
import dev.bobbin.service.internal.disk.DiskStore.Soundness;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The map outputs of one application attempt, each served from its own files or from a {@link
 * MergedOutput}.
 *
 * <p>A merge writes its file, enters it in the catalog, and only then deletes the originals. So at
 * any moment, a crash included, each output is whole in one place at least, and a reader that finds
 * an original gone finds it in the catalog.
 *
 * <p>A merged file that cannot be read after a restart is kept. Its members are unknown until it
 * can be, so meanwhile no output of its shuffle is said to be missing.
 */
public final class ShuffleStore {
  private static final Logger LOG = LoggerFactory.getLogger(ShuffleStore.class);

  final DiskStore originals;
  final DiskStore merged;
  private final Merger merger;
  private final MergeCatalog catalog;

  /** The merged files on disk that are not in the catalog yet, latest first. Changed under this. */
  private final Set<BlockId.ShuffleData> unread =
      new ConcurrentSkipListSet<>(
          MergedOutput.ORDER.reversed().thenComparingInt(BlockId.ShuffleData::shuffle));

  private volatile boolean loaded;
  private boolean counted;

  /** It touches no disk until it is first used. */
  public ShuffleStore(DiskStore originals, DiskStore merged, Merger merger) {
    this.originals = originals;
    this.merged = merged;
    this.merger = merger;
    catalog = new MergeCatalog(merger.permits);
    merger.add(this);
  }

  /**
   * As {@link DiskStore#commitMapOutput}. The first commit wins here too, though it may have been
   * merged since.
   */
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
          catalog.offer(output, partitions, committed, System.nanoTime());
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

  public Reply.Source fetch(FetchShuffle request) throws IOException {
    load();
    return new ShuffleFetch(this, request);
  }

  public PartitionSizes measure(MeasureShuffle request) throws IOException {
    load();
    return ShuffleSizes.of(this, request);
  }

  public MissingOutputs check(CheckOutputs request) throws IOException {
    load();
    int partitions = ProtocolLimits.checkPartitions(request.getPartitions());
    WantedOutputs wanted =
        new WantedOutputs(
            request.getShuffle(),
            request.getMapsList(),
            request.getAttemptsList(),
            ProtocolLimits.MAX_MAPS_PER_CHECK);
    MissingOutputs.Builder missing = MissingOutputs.newBuilder();
    for (BlockId.ShuffleData output; (output = wanted.peek()) != null; ) {
      MergedOutput holder = catalog.holderOf(output);
      if (holder == null) {
        Soundness found = checkUnmerged(output, partitions);
        if (found == Soundness.LOST) {
          missing.addMaps(output.map()).addAttempts(output.attempt());
        } else if (found == Soundness.UNKNOWN) {
          missing.addUnreadableMaps(output.map()).addUnreadableAttempts(output.attempt());
        }
        wanted.takeFirst();
        continue;
      }
      switch (merged.check(holder.id, MergedOutput.sections(holder.partitions()))) {
        case SOUND -> wanted.takeAllIn(holder, partitions);
        case LOST -> drop(holder);
        case UNKNOWN ->
            wanted.takeAllIn(holder, partitions).stream()
                .forEach(
                    slot ->
                        missing
                            .addUnreadableMaps(holder.map(slot))
                            .addUnreadableAttempts(holder.attempt(slot)));
      }
    }
    return missing.build();
  }

  private Soundness checkUnmerged(BlockId.ShuffleData output, int partitions) {
    Soundness found = originals.check(output, partitions);
    try {
      return found == Soundness.SOUND || searchHolderOf(output) != null ? Soundness.SOUND : found;
    } catch (IOException unreadable) {
      return Soundness.UNKNOWN;
    }
  }

  /** Stops serving an output's merged copy. Call it before the original is removed. */
  public void forget(BlockId.ShuffleData output) throws IOException {
    load();
    Optional<MergedOutput> emptied = catalog.remove(output);
    if (emptied.isPresent()) {
      drop(emptied.get());
    }
  }

  /** Removes what was merged of a shuffle. Call it before the originals are removed. */
  public void forget(int shuffle) throws IOException {
    load();
    synchronized (this) {
      unread.removeIf(id -> id.shuffle() == shuffle);
    }
    catalog.forget(shuffle);
    merged.remove(BlockGroup.shuffle(shuffle));
  }

  /** Ends its merging. It never blocks. */
  public void close() {
    merger.remove(this);
    catalog.close();
  }

  @Nullable MergedOutput holderOf(BlockId.ShuffleData output) {
    return catalog.holderOf(output);
  }

  /**
   * As {@link #holderOf}, for an output whose original could not be opened.
   *
   * @throws IOException if it may be in a merged file that still cannot be read
   */
  @Nullable MergedOutput searchHolderOf(BlockId.ShuffleData output) throws IOException {
    IOException failure = null;
    for (BlockId.ShuffleData id : unread) {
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
   * Damage to a merged output's own structure is a loss of all its members, and must not be blamed
   * on one.
   */
  StatusException failed(MergedOutput holder, StatusException failure) throws IOException {
    if (FailureKind.of(failure) != FailureKind.DAMAGED) {
      return failure;
    }
    drop(holder);
    return new StatusException(
        Status.NOT_FOUND, "The merged output " + failure.getMessage(), failure);
  }

  /** Merges one batch, and returns false if none was due. */
  boolean mergeOnce(long now, IntConsumer pace) {
    Optional<MergedOutput> due = catalog.nextBatch(now);
    if (due.isPresent()) {
      try {
        merge(due.get(), pace);
      } catch (IOException | StatusException e) {
        Status status = StatusException.of(e).status();
        if (status == Status.IO_ERROR || status == Status.CORRUPT) {
          LOG.warn(
              "Leaving {} outputs of shuffle {} unmerged: {}",
              due.get().size(),
              due.get().id.shuffle(),
              e.toString());
        }
      }
    }
    return due.isPresent();
  }

  private void merge(MergedOutput batch, IntConsumer pace) throws IOException {
    boolean written = false;
    boolean serves;
    try (MergeWriter writer =
        new MergeWriter(
            originals,
            merged,
            batch,
            bytes -> {
              pace.accept(bytes);
              if (!catalog.isWanted(batch)) {
                throw new StatusException(Status.CANCELLED, "The shuffle was removed");
              }
            })) {
      writer.run();
      written = true;
    } finally {
      serves = catalog.finish(batch, written);
    }
    if (!serves) {
      merged.remove(batch.id, MergeWriter.OWNER);
    }
    for (int slot = 0; slot < batch.size(); slot++) {
      if (batch.equals(catalog.holderOf(batch.member(slot)))) {
        originals.remove(batch.member(slot), MergeWriter.OWNER);
      }
    }
  }

  private void drop(MergedOutput holder) throws IOException {
    catalog.drop(holder);
    merged.remove(holder.id, MergeWriter.OWNER);
  }

  /**
   * Recovers both stores and rebuilds the catalog from the files, the first time that it is called.
   * Where an output is in two places, its original or its later merge counts.
   */
  public void load() throws IOException {
    if (loaded) {
      return;
    }
    synchronized (this) {
      if (loaded) {
        return;
      }
      if (!counted) {
        originals.recover();
        merged.recover();
        counted = true;
      }
      unread.addAll(merged.mapOutputs());
      unread.forEach(catalog::reserve);
      for (BlockId.ShuffleData id : unread) {
        try {
          restore(id);
        } catch (IOException e) {
          LOG.warn("Will try again when a reader needs it: {}", e.getMessage());
        }
      }
      loaded = true;
    }
  }

  /** Enters a merged file in the catalog, or deletes it if it is damaged or serves nothing. */
  private synchronized void restore(BlockId.ShuffleData id) throws IOException {
    if (!unread.contains(id)) {
      return;
    }
    MergedOutput found;
    try {
      found = MergedOutput.read(merged, id);
    } catch (IOException | UncheckedIOException | StatusException e) {
      if (!FailureKind.of(e).provesLoss()) {
        throw new IOException(
            "Cannot read the merged output "
                + id.name()
                + ": "
                + StatusException.of(e).getMessage(),
            e);
      }
      LOG.warn("Dropping a merged output: {}", e.getMessage());
      merged.remove(id, MergeWriter.OWNER);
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
