package dev.bobbin.executor.internal.cache;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.executor.internal.memory.Reservation;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Reply;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import java.util.function.Function;

/**
 * Serves this container's blocks to its peers. A block of objects is encoded as it is sent, which
 * takes scratch memory. Once that would pass a quarter of the budget, peers are told to retry.
 */
public final class BlockSender {
  private static final int COPY_BYTES = 32 << 10;

  private final MemoryStore memory;
  private final Function<BlockId, Optional<InputStream>> files;
  private final BlockReporter reporter;
  private final Counters counters;

  @GuardedBy("this")
  private long scratchInUse;

  /** {@code files} opens the blocks that this container keeps outside its memory. */
  public BlockSender(
      MemoryStore memory,
      Function<BlockId, Optional<InputStream>> files,
      BlockReporter reporter,
      Counters counters) {
    this.files = files;
    this.memory = memory;
    this.reporter = reporter;
    this.counters = counters;
  }

  public Reply.Source send(BlockId block) {
    InputStream frames = memory.getBytes(block).or(() -> files.apply(block)).orElse(null);
    if (frames == null) {
      // Report first: the peer will ask the master again, and must not be sent back here.
      reporter.flush();
      throw StatusException.notFound(block.name() + " is not in this executor's memory");
    }
    Transfer transfer = new Transfer(frames);
    try {
      transfer.scratch = takeScratch(memory.scratchBytes(block), block);
      transfer.reservation.grow(transfer.scratch);
      return transfer;
    } catch (RuntimeException | Error e) {
      transfer.close();
      throw e;
    }
  }

  private synchronized long takeScratch(long bytes, BlockId block) {
    if (bytes > 0 && scratchInUse > 0 && scratchInUse + bytes > memory.budget().total() / 4) {
      throw StatusException.busy("Too many peers are reading to send " + block.name() + " now");
    }
    scratchInUse += bytes;
    return bytes;
  }

  private synchronized void returnScratch(long bytes) {
    scratchInUse -= bytes;
  }

  private final class Transfer implements Reply.Source {
    private final InputStream frames;
    private final Reservation reservation = memory.reserveForTask();
    private long scratch;

    Transfer(InputStream frames) {
      this.frames = frames;
    }

    @Override
    public boolean fill(Batch batch) throws IOException {
      byte[] buffer = new byte[COPY_BYTES];
      while (batch.room() > 0) {
        int read = frames.read(buffer, 0, Math.min(buffer.length, batch.room()));
        if (read < 0) {
          return false;
        }
        batch.write(buffer, 0, read);
        counters.add(Counter.PEER_BYTES_SENT, read);
      }
      return true;
    }

    @Override
    public void close() {
      reservation.close();
      returnScratch(scratch);
      Io.run(frames::close);
    }
  }
}
