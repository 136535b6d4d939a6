package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static dev.bobbin.protocol.testing.Fixtures.copyFiles;
import static dev.bobbin.protocol.testing.Fixtures.flipByte;
import static dev.bobbin.service.internal.Stores.namesStoredUnder;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.UUID;
import org.apache.hadoop.fs.FileUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RestartTest {
  private static final BlockId BLOCK = new BlockId.Partition(0, 0);
  private static final BlockId.ShuffleData OUTPUT = new BlockId.ShuffleData(1, 0, 0);

  @RegisterExtension final TestNode node = new TestNode();

  @Test
  void registrationsSecretsPortAndBlocksComeBack() throws IOException {
    Address before = node.address();
    node.caller().put(BLOCK, new byte[] {1, 2});
    node.caller().commit(OUTPUT, 2, node.caller().spill("a", "b"));

    node.restart(Map.of());

    assertThat(node.address()).isEqualTo(before);
    assertThat(node.caller().get(BLOCK)).containsExactly(1, 2);
    assertThat(node.caller().fetch(2, 1, 2, OUTPUT)).containsExactly("b");
    node.actAs(Ids.container(1, 1, 2), Secret.random());
    assertFailsWith(Status.UNAUTHENTICATED, () -> node.caller().get(BLOCK));
    assertThat(
            PosixFilePermissions.toString(
                Files.getPosixFilePermissions(
                    node.recoveryDir().resolve(Ids.application(1).toString()))))
        .isEqualTo("rw-------");
  }

  @Test
  void withRecoveryOffTheStoreIsNewAndEmpty() throws IOException {
    Address before = node.address();
    node.caller().put(BLOCK, new byte[1]);
    node.restart(Map.of("bobbin.service.port", "" + before.port()));

    node.stop();
    node.start((Path) null);
    node.announce(1, TestNode.SECRET);

    assertFailsWith(
        Status.STORE_REPLACED,
        () -> node.connect(Ids.container(1, 1, 1), TestNode.SECRET, before).get(BLOCK));
    await().until(() -> node.files().isEmpty());
  }

  @Test
  void anApplicationThatEndedMeanwhileLeavesNothing() throws IOException {
    node.caller().put(BLOCK, new byte[1]);
    node.restart(Map.of());

    node.server().applicationStopped(Ids.application(1).toString());

    await()
        .untilAsserted(() -> assertThat(namesStoredUnder(node.folder())).containsExactly("node"));
  }

  @Test
  void aSecondAttemptsSecretWorksAndTheFirstsIsRefusedAfterARestartToo() throws IOException {
    node.caller().put(BLOCK, new byte[] {1});
    Secret second = Secret.random();
    node.server().containerStarted(Ids.container(1, 2, 1), false);
    node.announce(1, second);

    for (int restarts = 0; restarts < 3; restarts++) {
      if (restarts == 2) {
        // YARN replays a container of the first attempt that is still running.
        node.server().containerStarted(Ids.container(1, 1, 2), false);
        node.announce(1, TestNode.SECRET);
      }
      node.actAs(Ids.container(1, 2, 1), second);
      node.caller().put(BLOCK, new byte[] {(byte) (2 + restarts)});
      assertThat(node.caller().get(BLOCK)).containsExactly(2);
      node.actAs(Ids.container(1, 2, 2), TestNode.SECRET);
      assertFailsWith(Status.UNAUTHENTICATED, () -> node.caller().get(BLOCK));
      node.actAs(Ids.container(1, 1, 2), second);
      assertFailsWith(Status.FENCED, () -> node.caller().get(BLOCK));
      node.restart(Map.of());
    }
  }

  @Test
  void aDamagedRecordCostsItsOwnApplicationAlone() throws IOException {
    node.caller().put(BLOCK, new byte[] {1});
    node.container(2, 1).put(BLOCK, new byte[] {2});
    node.stop();
    flipByte(node.recoveryDir().resolve(Ids.application(2).toString()), 20);

    node.start(Map.of());

    assertThat(node.caller().get(BLOCK)).containsExactly(1);
    assertFailsWith(Status.NOT_FOUND, () -> node.container(2, 1).get(BLOCK));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void underANewIdentityOrPortNoOldBlockIsServed(boolean portTaken) throws IOException {
    Address before = node.address();
    node.caller().put(BLOCK, new byte[] {1});
    node.stop();
    if (!portTaken) {
      flipByte(node.recoveryDir().resolve("node"), 10);
    }
    try (ServerSocket squatter =
        new ServerSocket(portTaken ? before.port() : 0, 1, InetAddress.getLoopbackAddress())) {
      node.start(Map.of());
      assertThat(node.address().port()).isNotEqualTo(squatter.getLocalPort());
    }
    assertThat(node.address().store()).isNotEqualTo(before.store());
    assertFailsWith(Status.NOT_FOUND, () -> node.caller().get(BLOCK));
  }

  /** The files were written by the first version of each format, and never change. */
  @Test
  void whatFormatVersionOneStoredOpensWhole() throws IOException {
    node.stop();
    FileUtil.fullyDeleteContents(node.recoveryDir().toFile());
    copyFiles(Path.of("src/test/formats/1"), node.folder());

    node.start(Map.of());

    assertThat(node.server().store()).isEqualTo(0x5a17L);
    assertThat(node.caller().get(BLOCK)).asString(US_ASCII).isEqualTo("a cached partition");
    assertThat(node.caller().get(new BlockId.BroadcastPiece(3, 0)))
        .asString(US_ASCII)
        .isEqualTo("a piece");
    assertThat(node.caller().fetch(600, 511, 514, OUTPUT)).containsExactly("511 512 513 ");
    assertThat(
            node.caller()
                .fetch(
                    8, 6, 8, new BlockId.ShuffleData(2, 0, 0), new BlockId.ShuffleData(2, 15, 0)))
        .containsExactly("0:6 0:7 ", "15:6 15:7 ");
    BlockId.ShuffleData uncommitted = new BlockId.ShuffleData(4, 0, 0);
    node.caller().commit(uncommitted, 2, new BlockId.TempShuffle(new UUID(0, 1)));
    assertThat(node.caller().fetch(2, 1, 2, uncommitted)).containsExactly("spill");
  }
}
