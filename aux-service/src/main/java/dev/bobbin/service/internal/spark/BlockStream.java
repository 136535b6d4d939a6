package dev.bobbin.service.internal.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.disk.FileRange;
import dev.bobbin.service.internal.disk.ForeignFiles;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A fetch whose blocks the client asks for one by one. It keeps one map's output at hand. */
final class BlockStream implements AutoCloseable {
  private final SparkExecutor executor;
  private final BlockList blocks;
  private final Runnable onClose;
  private int next;
  private BlockList.@Nullable Partitions held;
  private ForeignFiles.@Nullable Output output;

  final long opened = System.nanoTime();

  BlockStream(SparkExecutor executor, BlockList blocks, Runnable onClose) {
    this.executor = executor;
    this.blocks = blocks;
    this.onClose = onClose;
  }

  /** Opens the next block. One that fails is skipped. */
  FileRange take(int chunk) throws IOException {
    if (chunk != next) {
      throw StatusException.invalid(
          "Asked for chunk " + chunk + " of a stream whose next is " + next);
    }
    next++;
    BlockList.Block block = blocks.next();
    if (block instanceof BlockList.Cached cached) {
      return executor.files().whole(executor.file(cached.name()));
    }
    BlockList.Partitions wanted = (BlockList.Partitions) block;
    if (output == null
        || held == null
        || held.map() != wanted.map()
        || held.shuffle() != wanted.shuffle()) {
      releaseOutput();
      output = executor.output(wanted.shuffle(), wanted.map());
      held = wanted;
    }
    return output.partitions(wanted.start(), wanted.end());
  }

  /** Returns how many blocks are yet to be asked for. */
  int remaining() {
    return blocks.size() - next;
  }

  private void releaseOutput() {
    if (output != null) {
      output.close();
      output = null;
    }
  }

  @Override
  public void close() {
    releaseOutput();
    onClose.run();
  }
}
