package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class NodeServerTest {
  private static final BlockId BLOCK = new BlockId.Partition(0, 0);

  @RegisterExtension final TestNode node = new TestNode();

  @Test
  void anApplicationsFilesAndAccessEndWithIt() throws IOException {
    node.put(BLOCK, new byte[1]);
    node.spill("uncommitted");
    node.server().applicationStopped(Ids.application(1).toString());
    node.server().applicationStopped(Ids.application(1).toString());
    node.server().applicationStopped(Ids.application(77).toString());
    await()
        .untilAsserted(
            () ->
                assertThat(node.localDirs())
                    .noneMatch(
                        dir ->
                            Files.exists(
                                dir.resolve("bobbin").resolve(Ids.application(1).toString()))));
    assertThatThrownBy(() -> node.get(BLOCK)).isInstanceOf(StatusException.class);
  }

  @Test
  void aContainersSpillsEndWithItButNotWhatItCommitted() throws IOException {
    node.put(BLOCK, new byte[1]);
    node.spill("uncommitted");
    node.server().containerStopped(Ids.container(1, 1, 1));
    await().untilAsserted(() -> assertThat(node.fileNames()).containsExactly(BLOCK.name()));
  }

  @Test
  void applicationsDoNotSeeEachOthersBlocks() throws IOException {
    node.put(BLOCK, new byte[1]);
    Secret other = Secret.random();
    node.server().applicationStarted(Ids.application(2).toString(), other);
    node.actAs(Ids.container(2, 1, 1), other);
    assertFailsWith(Status.NOT_FOUND, () -> node.get(BLOCK));
    node.actAs(Ids.container(1, 1, 2), other);
    assertFailsWith(Status.UNAUTHENTICATED, () -> node.get(BLOCK));
  }

  @Test
  void aLaterAttemptFencesTheEarlierOneAndClearsItsBlocks() throws IOException {
    node.put(BLOCK, new byte[1]);
    node.server().containerStarted(Ids.container(1, 2, 1));
    assertFailsWith(Status.FENCED, () -> node.get(BLOCK));
    await().until(() -> node.fileNames().isEmpty());
  }

  @Test
  void aContainerThatStartsBeforeItsApplicationIsAnnouncedGetsIn() throws Exception {
    Secret secret = Secret.random();
    node.actAs(Ids.container(2, 1, 1), secret);
    FutureTask<Long> put = new FutureTask<>(() -> node.put(BLOCK, new byte[5]));
    new Thread(put).start();
    await().during(Duration.ofMillis(300)).until(() -> !put.isDone());
    node.server().applicationStarted(Ids.application(2).toString(), secret);
    assertThat(put.get()).isEqualTo(5);
  }

  @Test
  void aNameThatIsAPathIsRefused() {
    assertFailsWith(
            Status.INVALID_REQUEST,
            () -> node.remove(RemoveBlocks.newBuilder().addBlocks("../../rdd_0_0")))
        .hasMessageContaining("Not a block name");
  }

  @Test
  void aPortThatIsTakenNamesTheSetting() {
    assertThatThrownBy(() -> new NodeServer(node.settings(node.server().port())))
        .hasMessageContaining("bobbin.service.port");
  }
}
