package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.freePort;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two ResourceManagers, which elect the active one through ZooKeeper. */
@Tag("cluster")
class FailOverIT {
  private static final List<String> PAIR = List.of("rm1", "rm2");

  @Test
  void aFailOverCostsNoJobAnything(@TempDir Path folder) throws Exception {
    try (Daemons daemons = new Daemons()) {
      Map<String, String> settings =
          Map.of(
              YarnConfiguration.RM_HA_ENABLED,
              "true",
              YarnConfiguration.RM_HA_IDS,
              String.join(",", PAIR),
              YarnConfiguration.RM_CLUSTER_ID,
              "test",
              YarnConfiguration.RM_STORE,
              "org.apache.hadoop.yarn.server.resourcemanager.recovery.ZKRMStateStore",
              "yarn.resourcemanager.zk-address",
              startZooKeeper(daemons));
      RealCluster cluster =
          new RealCluster(daemons, Hdfs.withHomes(daemons, Map.of()), List.of(6), settings);
      TwoJobs jobs = new TwoJobs(cluster, folder);
      List<String> active = PAIR.stream().filter(name -> hasBeenActive(daemons, name)).toList();
      assertThat(active).hasSize(1);

      daemons.kill(active.get(0));
      await()
          .atMost(Duration.ofMinutes(2))
          .until(() -> PAIR.stream().allMatch(name -> hasBeenActive(daemons, name)));

      jobs.finishAtNoCost();
    }
  }

  private static boolean hasBeenActive(Daemons daemons, String name) {
    return Bobbin.read(daemons.log(name)).contains("Transitioned to active state");
  }

  private static String startZooKeeper(Daemons daemons) throws IOException {
    int port = freePort();
    Path settings =
        Files.write(
            daemons.confDir().resolve("zoo.cfg"),
            List.of(
                "dataDir=" + daemons.folder().resolve("zookeeper"),
                "clientPortAddress=127.0.0.1",
                "clientPort=" + port,
                "admin.enableServer=false"));
    daemons.start("zookeeper", "org.apache.zookeeper.server.ZooKeeperServerMain", settings);
    daemons.awaitPort("zookeeper", "127.0.0.1", port);
    return "127.0.0.1:" + port;
  }
}
