package dev.bobbin.service.internal.spark;

import dev.bobbin.service.internal.disk.FileRange;
import dev.bobbin.service.internal.disk.ForeignFiles;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A stock fetch, with a chunk for each block. It keeps one map's output at hand. */
final class SingleBlocks implements Chunks {
  private final SparkExecutor executor;
  private final BlockList blocks;
  private BlockList.@Nullable Partitions held;
  private ForeignFiles.@Nullable Output output;

  SingleBlocks(SparkExecutor executor, BlockList blocks) {
    this.executor = executor;
    this.blocks = blocks;
  }

  @Override
  public int count() {
    return blocks.size();
  }

  @Override
  public Chunk next() throws IOException {
    FileRange block = open(blocks.next());
    return new Chunk(block.remaining(), block.asBlock(false));
  }

  private FileRange open(BlockList.Block block) throws IOException {
    if (block instanceof BlockList.Cached cached) {
      return executor.files().whole(executor.file(cached.name()));
    }
    BlockList.Partitions wanted = (BlockList.Partitions) block;
    if (output == null
        || held == null
        || held.map() != wanted.map()
        || held.shuffle() != wanted.shuffle()) {
      close();
      output = executor.output(wanted.shuffle(), wanted.map());
      held = wanted;
    }
    return output.partitions(wanted.start(), wanted.end());
  }

  @Override
  public void close() {
    if (output != null) {
      output.close();
      output = null;
    }
  }
}
