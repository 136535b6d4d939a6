package dev.bobbin.service.internal.shuffle;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Limits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.CheckOutputs;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.protocol.internal.wire.MeasureShuffle;
import dev.bobbin.protocol.internal.wire.MissingOutputs;
import dev.bobbin.protocol.internal.wire.PartitionSizes;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.disk.DiskStore;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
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
 */
public final class ShuffleStore {
  private static final Logger LOG = LoggerFactory.getLogger(ShuffleStore.class);

  final DiskStore originals;
  final DiskStore merged;
  private final Merger merger;
  private final MergeCatalog catalog;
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
      long committed = originals.commitMapOutput(output, partitions, spills, container);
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
    int partitions = Limits.checkPartitions(request.getPartitions());
    WantedOutputs wanted =
        new WantedOutputs(
            request.getShuffle(),
            request.getMapsList(),
            request.getAttemptsList(),
            Limits.MAX_MAPS_PER_CHECK);
    MissingOutputs.Builder missing = MissingOutputs.newBuilder();
    for (BlockId.ShuffleData output; (output = wanted.peek()) != null; ) {
      MergedOutput holder = catalog.holderOf(output);
      if (holder == null) {
        if (!originals.isSound(output, partitions) && catalog.holderOf(output) == null) {
          missing.addMaps(output.map()).addAttempts(output.attempt());
        }
        wanted.takeFirst();
      } else if (merged.isSound(holder.id, MergedOutput.sections(holder.partitions()))) {
        wanted.takeAllIn(holder, partitions);
      } else {
        drop(holder);
      }
    }
    return missing.build();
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
   * Damage to a merged output's own structure is a loss of all its members, and must not be blamed
   * on one.
   */
  StatusException failed(MergedOutput holder, StatusException failure) throws IOException {
    if (failure.status() != Status.CORRUPT) {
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
      for (BlockId.ShuffleData id :
          merged.mapOutputs().stream().sorted(MergedOutput.ORDER.reversed()).toList()) {
        try {
          restore(MergedOutput.read(merged, id));
        } catch (IOException | UncheckedIOException | StatusException e) {
          LOG.warn("Dropping a merged output: {}", e.getMessage());
          merged.remove(id, MergeWriter.OWNER);
        }
      }
      loaded = true;
    }
  }

  private void restore(MergedOutput found) throws IOException {
    for (int slot = 0; slot < found.size(); slot++) {
      if (originals.contains(found.member(slot)) || catalog.holderOf(found.member(slot)) != null) {
        found.remove(slot);
      }
    }
    catalog.restore(found);
    if (found.isEmpty()) {
      drop(found);
    }
  }
}
