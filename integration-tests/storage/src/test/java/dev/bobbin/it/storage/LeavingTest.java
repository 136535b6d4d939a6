package dev.bobbin.it.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.testing.Wire;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class LeavingTest {
  private static final BlockId.Partition BLOCK = new BlockId.Partition(1, 0);

  @RegisterExtension
  final LocalApplication application =
      new LocalApplication(Map.of("bobbin.executor.timeout", "3s"));

  @Test
  void aContainerWhoseSavesOutlastTheExecutorTimeoutStillLeavesItsBlocks() throws IOException {
    Wire wire = application.nodeOnWire(1);
    Executor executor = application.executor(1);
    executor
        .blocks()
        .putValues(BLOCK, StorageLevel.MEMORY_AND_DISK, Codecs.LONG, List.of(7L).iterator());
    wire.toServer.setBlocked(true);

    CompletableFuture<?> closed = CompletableFuture.runAsync(executor.blocks()::close);
    try {
      await()
          .during(Duration.ofSeconds(5))
          .until(
              () ->
                  application.master().state().members().stream()
                      .anyMatch(member -> member.id().equals(executor.id())));
    } finally {
      wire.toServer.setBlocked(false);
    }
    closed.join();

    assertThat(
            application.executor(2).blocks().getValues(BLOCK, Codecs.LONG).orElseThrow().stream())
        .containsExactly(7L);
  }
}
