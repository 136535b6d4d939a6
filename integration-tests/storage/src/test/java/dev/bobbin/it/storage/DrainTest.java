package dev.bobbin.it.storage;

import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.testing.Wire;
import dev.bobbin.storage.DataLostException;
import dev.bobbin.storage.Shuffle;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Nodes that YARN decommissions, under an application on the storage API. */
class DrainTest {
  private static final Shuffle<Long, Long> SHUFFLE = Shuffle.of(1, 8, Codecs.LONG, Codecs.LONG);
  private static final BlockId.Partition BLOCK = new BlockId.Partition(1, 0);
  private static final byte[] BYTES = randomBytes(6 << 20, 1);

  @RegisterExtension
  final LocalApplication application =
      new LocalApplication(Map.of("bobbin.node.timeout", "20s", "bobbin.service.merge-rate", "0"));

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void allThatIsOnTheDiskOfANodeWithoutExecutorsMovesAndGoesWithItsGroup(boolean merged)
      throws IOException {
    application.conf.set("bobbin.service.merge-rate", merged ? "1g" : "0");
    Executor writer = application.executor(1);
    SeededMaps maps = new SeededMaps(application, SHUFFLE, 300, 100);
    maps.writeAll(writer);
    put(writer, StorageLevel.DISK_ONLY);
    writer.blocks().putBroadcast(1, BYTES, Codecs.BYTES);
    writer.blocks().close();
    await().until(() -> !merged || application.fileNames(1).size() < 300);
    Executor reader = application.executor(2);

    drain(1);
    switchOff(1);

    maps.assertReadable(reader);
    assertThat(bytesOf(reader)).isEqualTo(BYTES);
    assertThat(reader.blocks().getBroadcast(1, Codecs.BYTES)).isEqualTo(BYTES);
    List.of(BlockGroup.shuffle(1), BlockGroup.dataset(1), BlockGroup.broadcast(1))
        .forEach(application.master()::removeOrThrow);
    assertThat(List.of(0, 2)).flatMap(application::fileNames).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(names = {"MEMORY_ONLY", "MEMORY_AND_DISK"})
  void aBlockInMemoryMovesToAnothersMemory(StorageLevel level) throws IOException {
    Executor owner = application.executor(1);
    Executor peer = application.executor(2);
    put(owner, level);

    drain(1);
    application.kill(owner);
    switchOff(1);

    assertThat(peer.storage().memory().contains(BLOCK)).isTrue();
    assertThat(bytesOf(peer)).isEqualTo(BYTES);
  }

  @Test
  void aBlockThatFitsNoMemoryMovesToADiskWhateverItsLevel() throws IOException {
    Executor owner = application.executor(1);
    Executor peer = application.executor(2, 2 << 20);
    put(owner, StorageLevel.MEMORY_ONLY);

    drain(1);
    application.kill(owner);
    switchOff(1);

    assertThat(bytesOf(peer)).isEqualTo(BYTES);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aReaderInMidFetchCarriesOnAtTheNewPlace(boolean yarnHasNoticed) {
    SeededMaps maps = new SeededMaps(application, SHUFFLE, 4, 60_000);
    Executor writer = application.executor(1);
    maps.writeAll(writer);
    application.kill(writer);
    Executor reader = application.executor(2, 1 << 20);

    maps.assertReadable(
        reader,
        () -> {
          drain(1);
          application.stopNode(1);
          if (yarnHasNoticed) {
            application.report(1, NodeState.DECOMMISSIONED);
          }
        });

    assertThat(reader.count(Counter.READS_MOVED)).isPositive();
  }

  @Test
  void aReaderInTheMiddleOfABlockCarriesOnAtTheNewPlace() throws IOException {
    Executor writer = application.executor(1);
    put(writer, StorageLevel.DISK_ONLY);
    application.kill(writer);
    Executor reader = application.executor(2, 1 << 20);

    ByteArrayOutputStream read = new ByteArrayOutputStream();
    try (InputStream in = reader.blocks().getBytes(BLOCK).orElseThrow()) {
      read.write(in.readNBytes(1000));
      drain(1);
      switchOff(1);
      in.transferTo(read);
    }

    assertThat(read.toByteArray()).isEqualTo(BYTES);
    assertThat(reader.count(Counter.READS_MOVED)).isOne();
  }

  @Test
  void aMapThatFinishesDuringTheDrainMovesAndSoDoesAllWhenTheTargetDrainsToo() {
    SeededMaps maps = new SeededMaps(application, SHUFFLE, 2, 1000);
    Executor writer = application.executor(1);
    maps.write(writer, 0, 0);
    drain(1);
    maps.write(writer, 1, 0);
    await().until(() -> maps.nodesOf(1).contains(application.node(0)));
    application.kill(writer);
    switchOff(1);

    application.decommission(0);
    awaitObstacle(0, "no other node");
    assertThat(application.master().state().needsAnotherNode()).isTrue();
    Executor reader = application.executor(2);
    await().until(() -> application.drainStatus(0).isDrained());
    application.stopNode(0);

    maps.assertReadable(reader);
  }

  @Test
  void aCopyOnANodeThatWasSwitchedOffAndTakenBackDoesNotFreeAnother() {
    SeededMaps maps = new SeededMaps(application, SHUFFLE, 2, 1000);
    Executor writer = application.executor(1);
    maps.writeAll(writer);
    application.kill(writer);
    drain(1);
    application.stopNode(1);
    application.report(1, NodeState.RUNNING);
    Executor reader = application.executor(2);

    drain(0);
    application.stopNode(0);

    maps.assertReadable(reader);
  }

  @Test
  void nothingWaitsForADrainedNodeThatIsSwitchedOffBehindYarnsBack() {
    Executor writer = application.executor(1);
    put(writer, StorageLevel.DISK_ONLY);
    application.kill(writer);
    NodeId node = application.node(1);
    drain(1);

    application.stopNode(1);

    // That is half of the node timeout.
    await().atMost(Duration.ofSeconds(10)).until(() -> application.master().state().isLost(node));
    application.master().removeOrThrow(BlockGroup.dataset(1));
    assertThat(application.fileNames(0)).isEmpty();
  }

  @Test
  void aTargetAtItsQuotaKeepsNothingAndTheNodeSaysWhy() {
    Executor writer = application.executor(1);
    put(writer, StorageLevel.DISK_ONLY);
    application.conf.set("bobbin.service.application-quota", "2m");
    application.stopNode(0);
    application.restartNode(0, true);

    application.decommission(1);

    awaitObstacle(1, "quota");
    assertThat(application.drainStatus(1).applications().get(0).blocks()).isOne();
    await().until(() -> application.fileNames(0).isEmpty());
  }

  @Test
  void aCopyThatIsDamagedOnItsWayIsSentAgain() throws IOException {
    application.decommission(0);
    Wire target = application.nodeOnWire(2);
    Executor reader = application.executor(2);
    put(application.executor(1), StorageLevel.DISK_ONLY);
    target.toServer.flipAfter(BYTES.length / 2);

    drain(1);
    switchOff(1);

    assertThat(target.toServer.carried()).isGreaterThan(BYTES.length * 3L / 2);
    assertThat(bytesOf(reader)).isEqualTo(BYTES);
  }

  /** At this rate a turn of the source ends before the block does. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aCopyResumesAfterARestartOfEitherNode(int restarted) throws IOException {
    application.decommission(0);
    Wire target = application.nodeOnWire(2);
    Executor reader = application.executor(2);
    application.conf.set("bobbin.service.copy-rate", "768k");
    put(application.executor(1), StorageLevel.DISK_ONLY);
    application.decommission(1);
    await().atMost(Duration.ofSeconds(30)).until(() -> target.toServer.carried() > 4_700_000);

    application.stopNode(restarted);
    application.restartNode(restarted, true);
    drain(1);
    switchOff(1);

    assertThat(target.toServer.carried()).isLessThan(BYTES.length * 3L / 2);
    assertThat(bytesOf(reader)).isEqualTo(BYTES);
  }

  @Test
  void aRemovalThatOvertakesACopyLeavesNothingAndTheIdCanBeUsedAgain() throws IOException {
    application.conf.set("bobbin.service.copy-rate", "4m");
    Executor writer = application.executor(1);
    put(writer, StorageLevel.DISK_ONLY);
    application.decommission(1);
    await().pollInterval(Duration.ofMillis(10)).until(() -> !application.fileNames(0).isEmpty());

    application.master().removeOrThrow(BlockGroup.dataset(1));
    assertThat(application.fileNames()).isEmpty();
    byte[] other = randomBytes(1000, 2);
    writer.blocks().putBytes(BLOCK, StorageLevel.DISK_ONLY, new ByteArrayInputStream(other));
    await().until(() -> application.fileNames(0).equals(List.of(BLOCK.name())));
    drain(1);
    switchOff(1);

    assertThat(bytesOf(application.executor(2))).isEqualTo(other);
  }

  @Test
  void anOutputThatIsGoneAlreadyIsReportedMissingAndHoldsNothingUp() throws IOException {
    SeededMaps maps = new SeededMaps(application, SHUFFLE, 3, 100);
    maps.writeAll(application.executor(1));
    Files.delete(application.fileOf(new BlockId.ShuffleData(1, 1, 0)));

    drain(1);
    switchOff(1);

    assertThat(application.master().state().missingMaps(1).stream()).containsExactly(1);
  }

  @Test
  void aNodeThatGoesTooEarlyCostsWhatHadNotMoved() {
    application.conf.set("bobbin.service.copy-rate", "64k");
    SeededMaps maps = new SeededMaps(application, SHUFFLE, 2, 60_000);
    Executor writer = application.executor(1);
    maps.writeAll(writer);
    application.kill(writer);
    application.decommission(1);
    await().pollInterval(Duration.ofMillis(10)).until(() -> !application.fileNames(0).isEmpty());

    switchOff(1);

    Executor reader = application.executor(2);
    assertThatThrownBy(() -> maps.assertReadable(reader)).isInstanceOf(DataLostException.class);
    assertThat(application.master().state().missingMaps(1).stream()).containsExactly(0, 1);
  }

  @Test
  void aNodeWhoseMasterHasNotHeardOfTheDrainIsNotFree() {
    put(application.executor(1), StorageLevel.DISK_ONLY);
    awaitObstacle(1, "nodesUpdated");
  }

  private void drain(int node) {
    application.decommission(node);
    await()
        .atMost(Duration.ofSeconds(30))
        .until(
            () ->
                application.master().state().drainOf(application.node(node)).getBlocks() == 0
                    && application.drainStatus(node).isDrained());
  }

  private void switchOff(int node) {
    application.stopNode(node);
    application.report(node, NodeState.DECOMMISSIONED);
  }

  private void awaitObstacle(int node, String text) {
    await()
        .untilAsserted(
            () ->
                assertThat(application.drainStatus(node).applications())
                    .flatMap(left -> left.obstacles())
                    .singleElement()
                    .asString()
                    .contains(text));
  }

  private static void put(Executor executor, StorageLevel level) {
    assertThat(executor.blocks().putBytes(BLOCK, level, new ByteArrayInputStream(BYTES))).isTrue();
  }

  private static byte[] bytesOf(Executor reader) throws IOException {
    try (InputStream in = reader.blocks().getBytes(BLOCK).orElseThrow()) {
      return in.readAllBytes();
    }
  }
}
