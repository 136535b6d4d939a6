package dev.bobbin.executor.internal.cache;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.executor.internal.cluster.Losses;
import dev.bobbin.executor.internal.cluster.MasterClient;
import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.executor.internal.format.FrameWriter;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.executor.internal.memory.Reservation;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Holder;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.storage.DataLostException;
import dev.bobbin.storage.Records;
import java.io.InputStream;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads a block that is not in this container's memory: from its own node, else from whoever the
 * master says has it. A copy that turns out to be missing or damaged is withdrawn.
 */
public final class BlockFinder {
  private static final Logger LOG = LoggerFactory.getLogger(BlockFinder.class);
  private static final int MAX_WINDOW_BYTES = 1 << 20;
  private static final int MIN_WINDOW_BYTES = 64 << 10;

  /** A place to ask. */
  public record Copy(Address holder, Address node) {
    boolean onDisk() {
      return holder.equals(node);
    }

    /** Returns whether reading it moves no bytes between nodes. */
    public boolean isOn(Address other) {
      return node.isHostOnly() ? node.host().equals(other.host()) : node.equals(other);
    }

    /** The port of an executor that has ended may belong to another application by now. */
    private boolean isGoneAfter(StatusException failure) {
      return failure.meansDataLoss() || (!onDisk() && failure.status() == Status.UNAUTHENTICATED);
    }
  }

  private final NodeClient nodes;
  private final MasterClient master;
  private final BlockReporter reporter;
  private final MemoryStore memory;
  private final Counters counters;
  private final Duration patience;

  public BlockFinder(
      NodeClient nodes,
      MasterClient master,
      BlockReporter reporter,
      MemoryStore memory,
      Counters counters,
      Duration patience) {
    this.counters = counters;
    this.patience = patience;
    this.nodes = nodes;
    this.master = master;
    this.reporter = reporter;
    this.memory = memory;
  }

  public Copy ownNode() {
    return new Copy(nodes.ownNode(), nodes.ownNode());
  }

  /**
   * Returns what {@code reader} makes of the first copy that it gets anything from; see {@link
   * MasterClient#locate}.
   */
  public <T> Optional<T> find(BlockId block, boolean claim, Function<Copy, Optional<T>> reader) {
    List<Holder> holders = master.locate(block, claim);
    Optional<T> found = firstOf(holders, reader);
    // The master has heard by now that those copies are gone, and so gives the claim to one asker.
    return found.isEmpty() && claim && !holders.isEmpty()
        ? firstOf(master.locate(block, true), reader)
        : found;
  }

  private static <T> Optional<T> firstOf(List<Holder> holders, Function<Copy, Optional<T>> reader) {
    return copies(holders).stream().map(reader).flatMap(Optional::stream).findFirst();
  }

  private static Set<Copy> copies(List<Holder> holders) {
    Set<Copy> copies = new LinkedHashSet<>();
    for (Holder holder : holders) {
      Address node = Address.of(holder.getNode());
      if (holder.hasExecutor()) {
        copies.add(new Copy(Address.of(holder.getExecutor()), node));
      }
      if (!node.isHostOnly()) {
        // An executor may have evicted the block to its node since it last reported.
        copies.add(new Copy(node, node));
      }
    }
    return copies;
  }

  /**
   * Returns the records that {@code decode} makes of a copy's frames, if the first of them can be
   * read. A failure after that is a {@link DataLostException}.
   */
  public <T> Optional<Records<T>> read(
      BlockId block, Copy copy, Function<InputStream, Records<T>> decode) {
    int window =
        (int)
            Math.max(
                MIN_WINDOW_BYTES,
                Math.min(MAX_WINDOW_BYTES, memory.budget().guaranteedShare() / 2));
    Reservation buffers = memory.reserveForTask();
    try {
      buffers.grow((long) window + FrameWriter.MAX_BUFFER_BYTES);
      Records<T> records =
          whenNotBusy(
              () ->
                  decode.apply(
                      copy.onDisk()
                          ? nodes.getBytes(copy.node(), block, window)
                          : nodes.getFromExecutor(copy.holder(), block, window)));
      return Optional.of(
          LazyRecords.of(
              () -> next(block, copy, records),
              () -> {
                records.close();
                buffers.close();
              }));
    } catch (RuntimeException | Error e) {
      buffers.close();
      if (e instanceof StatusException failure && copy.isGoneAfter(failure)) {
        withdraw(block, copy, failure);
        return Optional.empty();
      }
      throw e;
    }
  }

  /** Returns records whose first has arrived. */
  private <T> Records<T> whenNotBusy(Supplier<Records<T>> open) {
    long deadline = System.nanoTime() + patience.toNanos();
    while (true) {
      try {
        Records<T> records = open.get();
        return records.hasNext() ? records : LazyRecords.of(() -> null, () -> {});
      } catch (StatusException e) {
        if (e.status() != Status.BUSY || System.nanoTime() - deadline > 0) {
          throw e;
        }
      }
      LockSupport.parkNanos(MILLISECONDS.toNanos(ThreadLocalRandom.current().nextInt(5, 50)));
    }
  }

  private <T> @Nullable T next(BlockId block, Copy copy, Records<T> records) {
    try {
      return records.hasNext() ? records.next() : null;
    } catch (StatusException e) {
      if (!e.meansDataLoss()) {
        throw e;
      }
      withdraw(block, copy, e);
      throw Losses.of(
          BlockGroup.of(block).orElseThrow(),
          "Cannot read " + block.name() + " from " + copy.holder() + ": " + e.getMessage(),
          e);
    }
  }

  /** Tells the master that a copy is not to be had. */
  public void withdraw(BlockId block, Copy copy, StatusException failure) {
    if (failure.status() != Status.NOT_FOUND) {
      LOG.warn("Cannot read {} from {}: {}", block.name(), copy.holder(), failure.getMessage());
    }
    if (copy.onDisk()) {
      counters.add(Counter.DAMAGED_ON_DISK, failure.status() == Status.CORRUPT ? 1 : 0);
      if (failure.status() == Status.CORRUPT || failure.status() == Status.IO_ERROR) {
        // The first put wins, so a damaged file would otherwise keep a good one out.
        nodes.discard(copy.holder(), List.of(block));
      }
      reporter.notOnDisk(block, copy.holder());
      reporter.flush();
    }
  }
}
