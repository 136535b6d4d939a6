package dev.bobbin.executor.internal.cache;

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
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.Retry;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.storage.DataLostException;
import dev.bobbin.storage.Records;
import java.io.InputStream;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads a block that is not in this container's memory, from the nearest copy that the master
 * knows. The {@link FailureKind} of a failed read decides what happens to the copy.
 */
public final class BlockFinder {
  private static final Logger LOG = LoggerFactory.getLogger(BlockFinder.class);
  private static final int MAX_WINDOW_BYTES = 1 << 20;

  /**
   * A copy to try.
   *
   * @param replaceable whether the reader will compute the block if no copy can be read
   */
  public record Copy(Location location, boolean replaceable) {
    boolean onDisk() {
      return location instanceof Location.Disk;
    }

    Address holder() {
      return location.address();
    }

    public NodeId node() {
      return location.node();
    }

    /** Returns whether this copy is on a node, so that reading it there needs no network. */
    public boolean isOn(NodeId other) {
      return node().hasService() ? node().equals(other) : node().host().equals(other.host());
    }
  }

  private final NodeClient nodes;
  private final MasterClient master;
  private final BlockReporter reporter;
  private final MemoryStore memory;
  private final Counters counters;
  private final Duration timeout;

  public BlockFinder(
      NodeClient nodes,
      MasterClient master,
      BlockReporter reporter,
      MemoryStore memory,
      Counters counters,
      Duration timeout) {
    this.counters = counters;
    this.timeout = timeout;
    this.nodes = nodes;
    this.master = master;
    this.reporter = reporter;
    this.memory = memory;
  }

  public Copy ownNode() {
    return new Copy(new Location.Disk(nodes.ownNode()), false);
  }

  /**
   * Tries {@code reader} on each copy, and returns its first result; see {@link
   * MasterClient#locate}. It returns nothing only if every copy is lost, and throws if one may
   * still exist.
   */
  public <T> Optional<T> find(BlockId block, boolean claim, Function<Copy, Optional<T>> reader) {
    List<Location> holders = master.locate(block, claim);
    Optional<T> found = firstOf(copies(holders, claim), reader);
    if (found.isPresent() || holders.isEmpty()) {
      return found;
    }
    // Ask again: the block may have moved, or else the master now gives one caller the claim.
    Set<Copy> others = copies(master.locate(block, claim), claim);
    if (!claim) {
      others.removeAll(copies(holders, false));
    }
    return firstOf(others, reader);
  }

  private static <T> Optional<T> firstOf(Set<Copy> copies, Function<Copy, Optional<T>> reader) {
    StatusException undecided = null;
    for (Copy copy : copies) {
      try {
        Optional<T> found = reader.apply(copy);
        if (found.isPresent()) {
          return found;
        }
      } catch (StatusException e) {
        if (FailureKind.of(e) == FailureKind.OTHER) {
          throw e;
        }
        undecided = e;
      }
    }
    if (undecided != null) {
      throw undecided;
    }
    return Optional.empty();
  }

  private static Set<Copy> copies(List<Location> holders, boolean replaceable) {
    Set<Copy> copies = new LinkedHashSet<>();
    for (Location holder : holders) {
      copies.add(new Copy(holder, replaceable));
      if (holder.node().hasService()) {
        // An executor may have evicted the block to its node since it last reported.
        copies.add(new Copy(new Location.Disk(holder.node()), replaceable));
      }
    }
    return copies;
  }

  /**
   * Returns the records that {@code decode} makes of a copy's frames, or nothing if the copy is
   * lost. A loss after the first record is a {@link DataLostException}.
   */
  public <T> Optional<Records<T>> read(
      BlockId block, Copy copy, Function<InputStream, Records<T>> decode) {
    int window = memory.budget().windowBytes(2, MAX_WINDOW_BYTES);
    Reservation buffers = memory.reserveForTask();
    try {
      buffers.grow((long) window + FrameWriter.MAX_BUFFER_BYTES);
      Records<T> records = openWithRetries(copy, () -> decode.apply(download(block, copy, window)));
      Runnable release =
          () -> {
            records.close();
            buffers.close();
          };
      return Optional.of(LazyRecords.of(() -> next(block, copy, records), release));
    } catch (RuntimeException | Error e) {
      buffers.close();
      if (e instanceof StatusException failure && isLost(copy, failure)) {
        withdraw(block, copy, failure);
        return Optional.empty();
      }
      throw e;
    }
  }

  private InputStream download(BlockId block, Copy copy, int window) {
    return copy.onDisk()
        ? nodes.getBytes(copy.node(), block, window)
        : nodes.getFromExecutor(copy.holder(), block, window);
  }

  private boolean isLost(Copy copy, StatusException failure) {
    if (!copy.onDisk() && FailureKind.of(failure) == FailureKind.DAMAGED) {
      // An executor's frames are not read again, so the damage may have happened on the wire.
      return false;
    }
    // The port of an executor that has ended may belong to another application by now.
    return (!copy.onDisk() && failure.status() == Status.UNAUTHENTICATED)
        || nodes.countsAsLoss(copy.holder(), failure, copy.replaceable());
  }

  /** Opens records and waits for the first, retrying the failures that may pass. */
  private <T> Records<T> openWithRetries(Copy copy, Supplier<Records<T>> open) {
    for (Retry retry = nodes.executorRetry().started(); ; retry.pause()) {
      try {
        Records<T> records = open.get();
        return records.hasNext() ? records : LazyRecords.of(() -> null, () -> {});
      } catch (StatusException e) {
        Duration allowed =
            switch (e.status()) {
              case BUSY -> timeout;
              // A download from a node has already retried these.
              case IO_ERROR, CORRUPT -> copy.onDisk() ? Duration.ZERO : nodes.ioErrorTimeout();
              default -> Duration.ZERO;
            };
        if (!retry.isWithin(allowed)) {
          throw e;
        }
      }
    }
  }

  private <T> @Nullable T next(BlockId block, Copy copy, Records<T> records) {
    try {
      return records.hasNext() ? records.next() : null;
    } catch (StatusException e) {
      if (!isLost(copy, e)) {
        throw e;
      }
      withdraw(block, copy, e);
      String message =
          "Cannot read %s from %s: %s".formatted(block.name(), copy.holder(), e.getMessage());
      throw Losses.of(block, message, e);
    }
  }

  private void withdraw(BlockId block, Copy copy, StatusException failure) {
    FailureKind kind = FailureKind.of(failure);
    if (kind != FailureKind.MISSING) {
      LOG.warn("Cannot read {} from {}: {}", block.name(), copy.holder(), failure.getMessage());
    }
    if (copy.onDisk()) {
      if (kind == FailureKind.DAMAGED) {
        counters.add(Counter.DAMAGED_ON_DISK, 1);
        // Delete the damaged file. The first put wins, so it would block a good copy.
        nodes.discard(copy.node(), List.of(block));
      }
      reportAbsent(block, copy.node());
    }
  }

  /** Tells the master that a node has no usable copy of a block. */
  public void reportAbsent(BlockId block, NodeId node) {
    reporter.notOnDisk(block, node);
    reporter.flush();
  }
}
