package dev.bobbin.master.internal.page;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.master.internal.JobHistory;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.wire.BlockChange;
import dev.bobbin.protocol.internal.wire.Heartbeat;
import dev.bobbin.protocol.testing.Fixtures;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.storage.Shuffle;
import java.io.IOException;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** An application with its page, to which 127.0.0.1 is the web proxy. */
final class ShownApplication implements BeforeEachCallback, AfterEachCallback {
  static final String OWNER = "owner";

  final LocalApplication application =
      new LocalApplication(
          Map.of(
              YarnConfiguration.PROXY_ADDRESS,
              "127.0.0.1:8089",
              "bobbin.service.application-quota",
              "64m",
              "bobbin.compression",
              "NONE"));
  StoragePage page;

  @Override
  public void beforeEach(ExtensionContext context) throws IOException {
    application.beforeEach(context);
    page = new StoragePage(application.master(), application.conf, OWNER);
  }

  void restartPageWith(Map<String, String> settings) {
    page.close();
    settings.forEach(application.conf::set);
    page = new StoragePage(application.master(), application.conf, OWNER);
  }

  /** Restarts a node with more settings. The page stays as it is. */
  void restartNodeWith(int node, Map<String, String> settings) {
    application.stopNode(node);
    settings.forEach(application.conf::set);
    application.restartNode(node, true);
  }

  /** Restarts the page as that of a job whose client had just these settings. */
  void submitWith(Map<String, String> settings) {
    page.close();
    page = new StoragePage(application.master(), Fixtures.configuration(settings), OWNER);
  }

  @Override
  public void afterEach(ExtensionContext context) throws IOException {
    page.close();
    application.afterEach(context);
  }

  JobHistory history() {
    return application.master().history();
  }

  /** Reads a partition of a dataset, which is about this large if it has to be computed. */
  void read(
      LocalApplication.Executor executor,
      int dataset,
      int partition,
      StorageLevel level,
      int kilobytes) {
    executor
        .blocks()
        .getOrCompute(
            new BlockId.Partition(dataset, partition),
            level,
            Codecs.BYTES,
            () -> Stream.generate(() -> new byte[1024]).limit(kilobytes).iterator())
        .close();
    executor.storage().reporter().heartbeat();
  }

  /** Writes two maps, each with 10 KiB in every partition and this much in partition 7. */
  void shuffle(LocalApplication.Executor executor, int id, int partitions, int kilobytesInSeventh) {
    application.writeMaps(
        executor,
        Shuffle.of(id, partitions, Codecs.INT, Codecs.BYTES),
        2,
        (writer, map) -> {
          for (int partition = 0; partition < partitions; partition++) {
            for (int i = partition == 7 ? kilobytesInSeventh : 10; i > 0; i--) {
              writer.write(partition, i, new byte[1024]);
            }
          }
        });
  }

  /** Reports a dataset of this many blocks to the master, without storing any. */
  void reportFakeDataset(int dataset, int blocks) {
    MasterState state = application.master().state();
    Member member =
        new Member(
            new ExecutorId(Ids.container(1, 1, 999).container()),
            new Address(LOOPBACK, 1),
            application.node(0),
            0);
    state.register(member, "/rack");
    Heartbeat.Builder beat = Heartbeat.newBuilder().setSequence(1);
    IntStream.range(0, blocks)
        .forEach(
            partition ->
                beat.addChanges(
                    BlockChange.newBuilder()
                        .setBlock(new BlockId.Partition(dataset, partition).name())
                        .setNode(member.node().toWire())
                        .setPresent(true)
                        .setSize(1024)));
    state.heartbeat(member.id(), beat.build());
    state.lose(member.id());
  }
}
