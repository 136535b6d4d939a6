package dev.bobbin.executor.internal.memory;

import static dev.bobbin.block.StorageLevel.MEMORY_ONLY;
import static dev.bobbin.executor.internal.memory.TestStore.FORMAT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.cache.BlockCache;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.protocol.internal.wire.HeartbeatAck;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class UnreportedBlockTest {
  private static final BlockId BLOCK = new BlockId.Partition(1, 0);

  @RegisterExtension final TestStore test = new TestStore(3 << 20, 1);

  /** The state is that of a put on another thread, which has stored its block but not returned. */
  @Test
  void theMasterKnowsOfABlockOnceGetOrComputeHasFoundIt() {
    List<String> reported = new ArrayList<>();
    Counters counters = new Counters();
    BlockReporter reporter =
        new BlockReporter(
            heartbeat -> {
              heartbeat.getChangesList().forEach(change -> reported.add(change.getBlock()));
              return HeartbeatAck.getDefaultInstance();
            },
            counters);
    BlockCache cache = new BlockCache(test.store, null, null, null, reporter, counters);
    assertThat(test.put(BLOCK, MEMORY_ONLY, 1)).isTrue();
    reporter.inMemory(BLOCK, 1);

    cache.getOrCompute(BLOCK, MEMORY_ONLY, FORMAT, Collections::emptyIterator).close();
    assertThat(reported).containsExactly(BLOCK.name());

    // A hit does not wait for the reports of other blocks.
    reporter.inMemory(new BlockId.Partition(1, 1), 1);
    cache.getOrCompute(BLOCK, MEMORY_ONLY, FORMAT, Collections::emptyIterator).close();
    assertThat(reported).hasSize(1);
  }
}
