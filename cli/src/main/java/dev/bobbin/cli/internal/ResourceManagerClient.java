package dev.bobbin.cli.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.bobbin.protocol.internal.PollInterval;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.EOFException;
import java.io.IOException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.ipc.RetriableException;
import org.apache.hadoop.ipc.StandbyException;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * The command's client of YARN. A call gives up after 20 s, so that a cluster that is down is
 * reported soon. Once a job is at stake, {@link #patiently} waits as long as the site allows.
 */
final class ResourceManagerClient implements AutoCloseable {
  /** Hadoop's defaults keep a terminal silent for a quarter of an hour when the cluster is down. */
  private static final Map<String, String> IMPATIENT =
      Map.of(
          YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, "20000",
          YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, "2000",
          CommonConfigurationKeysPublic.IPC_CLIENT_CONNECT_MAX_RETRIES_KEY, "0",
          YarnConfiguration.YARN_CLIENT_APPLICATION_CLIENT_PROTOCOL_POLL_INTERVAL_MS, "50");

  interface Call<T> {
    T on(YarnClient client) throws IOException, YarnException;
  }

  private final YarnClient client = YarnClient.createYarnClient();
  private final Terminal terminal;

  /** Negative for no limit. */
  private final long maxWaitMillis;

  ResourceManagerClient(Configuration conf, Terminal terminal) {
    this.terminal = terminal;
    maxWaitMillis =
        conf.getLong(
            YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS,
            YarnConfiguration.DEFAULT_RESOURCEMANAGER_CONNECT_MAX_WAIT_MS);
    client.init(Defaults.with(conf, IMPATIENT));
    client.start();
  }

  YarnClient client() {
    return client;
  }

  /** Returns how many running nodes have a job's label, or zero on a cluster without labels. */
  int nodesInPartition(String queue) throws IOException, YarnException {
    if (client.getClusterNodeLabels().isEmpty()) {
      return 0;
    }
    String label = Settings.NODE_LABEL.get(client.getConfig());
    if (label.isEmpty()) {
      label = defaultLabelOf(queue);
    }
    Set<String> wanted = label.isEmpty() ? Set.of() : Set.of(label);
    return (int)
        client.getNodeReports(NodeState.RUNNING).stream()
            .filter(node -> wanted.equals(node.getNodeLabels()))
            .count();
  }

  private String defaultLabelOf(String queue) throws IOException, YarnException {
    // The queue may not exist, which YARN will say when the job is submitted.
    return Optional.ofNullable(client.getQueueInfo(queue))
        .map(QueueInfo::getDefaultNodeLabelExpression)
        .filter(name -> !name.equals(NodeLabel.DEFAULT_NODE_LABEL_PARTITION))
        .orElse("");
  }

  /** Repeats a call for as long as the ResourceManager is away. */
  <T> T patiently(Call<T> call) throws IOException, YarnException, InterruptedException {
    long start = System.nanoTime();
    for (boolean first = true; ; first = false) {
      try {
        return call.on(client);
      } catch (IOException e) {
        long waited = NANOSECONDS.toMillis(System.nanoTime() - start);
        if (!isOutage(e) || (maxWaitMillis >= 0 && waited >= maxWaitMillis)) {
          throw e;
        } else if (first) {
          terminal.notice("The ResourceManager does not answer; waiting for it to come back");
        }
      }
      Thread.sleep(PollInterval.LONGEST.toMillis());
    }
  }

  /** A refusal will not mend itself, unlike the answer of one that is standing by or starting. */
  private static boolean isOutage(IOException failure) {
    IOException sent =
        failure instanceof RemoteException remote ? remote.unwrapRemoteException() : failure;
    return Stream.<Throwable>iterate(sent, Objects::nonNull, Throwable::getCause)
        .anyMatch(
            cause ->
                cause instanceof SocketException
                    || cause instanceof SocketTimeoutException
                    || cause instanceof EOFException
                    || cause instanceof UnknownHostException
                    || cause instanceof StandbyException
                    || cause instanceof RetriableException);
  }

  @Override
  public void close() {
    client.stop();
  }
}
