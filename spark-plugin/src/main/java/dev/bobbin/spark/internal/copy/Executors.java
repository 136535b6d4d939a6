package dev.bobbin.spark.internal.copy;

import dev.bobbin.spark.internal.Node;
import dev.bobbin.spark.internal.SparkInternals;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.FallbackStorage;

/** Asks the driver which executors run. Only their nodes know the application, and take copies. */
final class Executors {
  private Executors() {}

  /** Leaves out the caller, and executors that are being decommissioned. */
  static List<BlockManagerId> others() {
    BlockManager blocks = SparkEnv.get().blockManager();
    return SparkInternals.callForList(
            BlockManagerId.class, blocks.master(), "getPeers", blocks.blockManagerId())
        .stream()
        .filter(peer -> !peer.equals(FallbackStorage.FALLBACK_BLOCK_MANAGER_ID()))
        .toList();
  }

  /** Returns the service on an executor's host. */
  static Node nodeOf(BlockManagerId executor) {
    return new Node(executor.host(), SparkEnv.get().blockManager().externalShuffleServicePort());
  }
}
