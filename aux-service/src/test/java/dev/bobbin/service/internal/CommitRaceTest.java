package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.service.internal.WatchedFileSystem.Hook;
import dev.bobbin.service.internal.WatchedFileSystem.Operation;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A map's commit that is held up half-way, while something else happens on the node. */
class CommitRaceTest {
  private static final BlockId.ShuffleData OUTPUT = new BlockId.ShuffleData(1, 0, 0);

  @RegisterExtension final TestNode node = new TestNode();

  private final AtomicBoolean held = new AtomicBoolean();
  private final CompletableFuture<Boolean> released = new CompletableFuture<>();

  @AfterEach
  void release() {
    released.complete(true);
  }

  @Test
  void theCommitOfAContainerThatWasFencedMeanwhileNeverAppears() throws IOException {
    BlockId[] spills = {node.caller().spill("a"), node.caller().spill("b")};
    node.disks.hook = holdingOnce(Operation.OPEN_TO_READ, spills[0]);
    CompletableFuture<?> commit = startCommit(spills);

    node.container(1, 2)
        .remove(
            RemoveBlocks.newBuilder()
                .addFenced(Ids.container(1, 1, 1).container())
                .addGroups(BlockGroup.shuffle(1).toWire()));
    release();

    assertFailsWith(Status.FENCED, () -> node.caller().client().await(commit, node.address()));
    assertThat(node.fileNames()).noneMatch(name -> name.startsWith("shuffle_"));
  }

  @Test
  void aRepeatedCommitSucceedsThoughTheOtherTakesItsSpills() throws IOException {
    BlockId[] spills = {node.caller().spill("a"), node.caller().spill("b")};
    node.disks.lookUpHook = holdingOnce(Operation.LOOK_UP, spills[0]);
    CompletableFuture<?> overtaken = startCommit(spills);

    node.caller().commit(OUTPUT, 1, spills);
    release();

    assertThat(overtaken).succeedsWithin(Duration.ofMinutes(1));
    assertThat(node.caller().fetch(1, 0, 1, OUTPUT)).containsExactly("ab");
  }

  private Hook holdingOnce(Operation wanted, BlockId file) {
    return (operation, path) -> {
      if (operation == wanted && path.endsWith(file.name()) && !held.getAndSet(true)) {
        released.join();
      }
    };
  }

  private CompletableFuture<?> startCommit(BlockId... spills) {
    CompletableFuture<?> commit =
        CompletableFuture.runAsync(() -> node.caller().commit(OUTPUT, 1, spills));
    await().untilTrue(held);
    return commit;
  }
}
