package dev.bobbin.sparktests;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.server.BlockPushNonFatalFailure;
import org.apache.spark.network.shuffle.BlockPushingListener;
import org.apache.spark.network.shuffle.MergeFinalizerListener;
import org.apache.spark.network.shuffle.MergedBlockMeta;
import org.apache.spark.network.shuffle.MergedBlocksMetaListener;
import org.apache.spark.network.shuffle.protocol.MergeStatuses;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Push-based shuffle is declined in the ways that cost a job nothing. */
class PushIT {
  @AutoClose private final BobbinNode node = new BobbinNode(Mode.AES_2_GCM.settings);
  private final Client client = node.client(Mode.AES_2_GCM.settings);

  PushIT() throws IOException {}

  @Test
  void pushedBlocksAreDroppedAndTheConnectionGoesOn() throws Exception {
    ExecutorFiles executor = node.register(client);
    TransportClient connection = client.stock.connection(client.port);
    Map<String, CompletableFuture<Throwable>> outcomes =
        Map.of(
            "shufflePush_1_2_3_4",
            new CompletableFuture<>(),
            "shufflePush_1_2_3_5",
            new CompletableFuture<>());
    client.stock.pushBlocks(
        LOOPBACK,
        client.port,
        outcomes.keySet().toArray(String[]::new),
        new ManagedBuffer[] {
          new NioManagedBuffer(ByteBuffer.allocate(10 << 20)),
          new NioManagedBuffer(ByteBuffer.allocate(1))
        },
        new BlockPushingListener() {
          @Override
          public void onBlockPushSuccess(String block, ManagedBuffer bytes) {
            outcomes.get(block).complete(null);
          }

          @Override
          public void onBlockPushFailure(String block, Throwable failure) {
            outcomes.get(block).complete(failure);
          }
        });
    outcomes.forEach(
        (block, outcome) ->
            assertThat(Client.resultOf(outcome))
                .isInstanceOf(BlockPushNonFatalFailure.class)
                .hasMessageContaining(block));
    assertThat(client.stock.removeShuffleMerge(LOOPBACK, client.port, 1, 2)).isTrue();

    List<byte[]> blocks = executor.writeMap(1, 10);
    assertThat(client.fetch(executor, "shuffle_0_1_0")).containsExactlyElementsOf(blocks);
    assertThat(connection.isActive()).isTrue();
  }

  @Test
  void finalizingFindsNothingMerged() {
    CompletableFuture<MergeStatuses> result = new CompletableFuture<>();
    client.stock.finalizeShuffleMerge(
        LOOPBACK,
        client.port,
        5,
        6,
        new MergeFinalizerListener() {
          @Override
          public void onShuffleMergeSuccess(MergeStatuses statuses) {
            result.complete(statuses);
          }

          @Override
          public void onShuffleMergeFailure(Throwable failure) {
            result.completeExceptionally(failure);
          }
        });
    MergeStatuses statuses = Client.resultOf(result);
    assertThat(List.of(statuses.shuffleId, statuses.shuffleMergeId)).containsExactly(5, 6);
    assertThat(statuses.reduceIds).isEmpty();
  }

  @Test
  void mergedBlocksAreRefused() throws Exception {
    CompletableFuture<Throwable> result = new CompletableFuture<>();
    client.stock.getMergedBlockMeta(
        LOOPBACK,
        client.port,
        1,
        2,
        3,
        new MergedBlocksMetaListener() {
          @Override
          public void onSuccess(int shuffle, int merge, int reducer, MergedBlockMeta meta) {
            result.complete(null);
          }

          @Override
          public void onFailure(int shuffle, int merge, int reducer, Throwable failure) {
            result.complete(failure);
          }
        });
    assertThat(Client.resultOf(result)).hasMessageContaining("no merged blocks");
    ExecutorFiles executor = node.register(client);
    assertThatThrownBy(() -> client.fetch(executor, "shuffleChunk_1_2_3_0"))
        .hasMessageContaining("no merged blocks");
  }
}
