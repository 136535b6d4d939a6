package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static dev.bobbin.protocol.testing.Fixtures.configuration;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.CommitMapOutput;
import dev.bobbin.protocol.internal.wire.GetBlock;
import dev.bobbin.protocol.internal.wire.PutBlock;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.service.internal.runtime.ServiceSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NodeServerTest {
  private static final BlockId BLOCK = new BlockId.Partition(0, 0);

  @RegisterExtension final TestNode node = new TestNode();

  @Test
  void anApplicationsFilesAndAccessEndWithIt() throws IOException {
    node.caller().put(BLOCK, new byte[1]);
    node.caller().spill("uncommitted");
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
    assertThatThrownBy(() -> node.caller().get(BLOCK)).isInstanceOf(StatusException.class);
  }

  @Test
  void aContainersSpillsEndWithItButNotWhatItCommitted() throws IOException {
    node.caller().put(BLOCK, new byte[1]);
    node.caller().spill("uncommitted");
    node.server().containerStopped(Ids.container(1, 1, 1));
    await().untilAsserted(() -> assertThat(node.fileNames()).containsExactly(BLOCK.name()));
  }

  @Test
  void applicationsDoNotSeeEachOthersBlocks() throws IOException {
    node.caller().put(BLOCK, new byte[1]);
    Secret other = Secret.random();
    node.announce(2, other);
    node.actAs(Ids.container(2, 1, 1), other);
    assertFailsWith(Status.NOT_FOUND, () -> node.caller().get(BLOCK));
    node.actAs(Ids.container(1, 1, 2), other);
    assertFailsWith(Status.UNAUTHENTICATED, () -> node.caller().get(BLOCK));
  }

  @Test
  void aLaterAttemptFencesTheEarlierOneAndClearsItsBlocks() throws IOException {
    node.caller().put(BLOCK, new byte[1]);
    node.server().containerStarted(Ids.container(1, 2, 1), false);
    assertFailsWith(Status.FENCED, () -> node.caller().get(BLOCK));
    await().until(() -> node.fileNames().isEmpty());
  }

  @Test
  void aContainerThatStartsBeforeItsApplicationIsAnnouncedGetsIn() throws Exception {
    Secret secret = Secret.random();
    node.actAs(Ids.container(2, 1, 1), secret);
    FutureTask<Long> put = new FutureTask<>(() -> node.caller().put(BLOCK, new byte[5]));
    new Thread(put).start();
    await().during(Duration.ofMillis(300)).until(() -> !put.isDone());
    node.announce(2, secret);
    assertThat(put.get()).isEqualTo(5);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "..",
        "../../rdd_0_0",
        "/rdd_0_0",
        "rdd_0_0/..",
        "../../application_1700000000000_0002/1/00/rdd_0_0",
        "application_1700000000000_0002"
      })
  void aNameThatIsAPathIsRefusedWhereverItStands(String name) throws IOException {
    Caller other = node.container(2, 1);
    other.put(BLOCK, new byte[] {2});
    for (Request.Builder request :
        List.of(
            Request.newBuilder().setGetBlock(GetBlock.newBuilder().setBlock(name)),
            Request.newBuilder().setPutBlock(PutBlock.newBuilder().setBlock(name)),
            Request.newBuilder()
                .setPutBlock(PutBlock.newBuilder().setBlock(BLOCK.name()).setUpload(name)),
            Request.newBuilder().setRemoveBlocks(RemoveBlocks.newBuilder().addBlocks(name)),
            Request.newBuilder().setRemoveBlocks(RemoveBlocks.newBuilder().addFenced(name)),
            Request.newBuilder()
                .setCommitMapOutput(
                    CommitMapOutput.newBuilder().setPartitions(1).addSpills(name)))) {
      assertFailsWith(
              Status.INVALID_REQUEST, () -> node.caller().client().call(node.address(), request))
          .hasMessageMatching("(Not a block name|The container id is not).*");
    }
    assertThatThrownBy(() -> new Identity(name, 1, Ids.container(1, 1, 1).container()))
        .hasMessageContaining("id is not one of");
    assertThatThrownBy(() -> new Identity(Ids.application(1).toString(), 1, name))
        .hasMessageContaining("id is not one of");
    assertThat(node.fileNames()).containsExactly(BLOCK.name());
    assertThat(other.get(BLOCK)).containsExactly(2);
  }

  @Test
  void aPortThatIsTakenNamesTheSetting(@TempDir Path localDir) {
    Configuration conf = configuration(TestNode.defaults());
    conf.setInt("bobbin.service.port", node.server().port());
    assertThatThrownBy(() -> TestNode.start(ServiceSettings.read(conf, List.of(localDir), null)))
        .hasMessageContaining("bobbin.service.port");
  }
}
