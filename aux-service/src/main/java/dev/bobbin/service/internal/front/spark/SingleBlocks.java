package dev.bobbin.service.internal.front.spark;

import dev.bobbin.service.internal.front.RangeReply;
import dev.bobbin.service.internal.output.ForeignOutputs;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The chunks of a fetch by Spark's own client: one for each block. */
final class SingleBlocks implements Chunks {
  private final SparkExecutor executor;
  private final BlockList blocks;
  private final ForeignOutputs outputs;
  private @Nullable SparkMapOutput last;

  SingleBlocks(SparkExecutor executor, BlockList blocks) {
    this.executor = executor;
    this.blocks = blocks;
    outputs = new ForeignOutputs(executor.files());
  }

  @Override
  public int count() {
    return blocks.size();
  }

  @Override
  public Chunk next() throws IOException {
    FileRange block = open(blocks.next());
    return new Chunk(block.remaining(), new RangeReply(block, false));
  }

  private FileRange open(BlockList.Block block) throws IOException {
    if (block instanceof BlockList.Cached cached) {
      return executor.files().whole(executor.file(cached.name()));
    }
    BlockList.Partitions wanted = (BlockList.Partitions) block;
    if (last == null || last.map() != wanted.map() || last.shuffle() != wanted.shuffle()) {
      last = new SparkMapOutput(executor, wanted.shuffle(), wanted.map());
    }
    return outputs.open(last, wanted.start(), wanted.end());
  }

  @Override
  public void close() {
    outputs.close();
  }
}
