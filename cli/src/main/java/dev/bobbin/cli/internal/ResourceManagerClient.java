package dev.bobbin.cli.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.protocol.internal.PollInterval;
import dev.bobbin.protocol.internal.Retry;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.EOFException;
import java.io.IOException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.ipc.RemoteException;
import org.apache.hadoop.ipc.RetriableException;
import org.apache.hadoop.ipc.StandbyException;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * The command's YARN client. A call times out after 20 s, so that a cluster that is down is
 * reported soon. Once a job is submitted, {@link #awaitReport} waits as long as the site allows.
 */
final class ResourceManagerClient implements AutoCloseable {
  /** Hadoop's defaults keep a terminal silent for a quarter of an hour when the cluster is down. */
  private static final Map<String, String> SHORT_TIMEOUTS =
      Map.of(
          YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, "20000",
          YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, "2000",
          CommonConfigurationKeysPublic.IPC_CLIENT_CONNECT_MAX_RETRIES_KEY, "0",
          YarnConfiguration.YARN_CLIENT_APPLICATION_CLIENT_PROTOCOL_POLL_INTERVAL_MS, "50");

  private final YarnClient client = YarnClient.createYarnClient();
  private final Terminal terminal;
  private final LongSupplier nanoClock;
  private final Duration outageTimeout;

  ResourceManagerClient(Configuration conf, Terminal terminal, LongSupplier nanoClock) {
    this.terminal = terminal;
    this.nanoClock = nanoClock;
    long millis =
        conf.getLong(
            YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS,
            YarnConfiguration.DEFAULT_RESOURCEMANAGER_CONNECT_MAX_WAIT_MS);
    outageTimeout = Duration.ofNanos(millis < 0 ? Long.MAX_VALUE : MILLISECONDS.toNanos(millis));
    client.init(Defaults.with(conf, SHORT_TIMEOUTS));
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

  /** Returns an application's report, retrying while the ResourceManager is unreachable. */
  ApplicationReport awaitReport(ApplicationId id)
      throws IOException, YarnException, InterruptedException {
    Retry retry = new Retry(PollInterval.LONGEST, PollInterval.LONGEST, nanoClock).started();
    for (boolean first = true; ; first = false) {
      try {
        return client.getApplicationReport(id);
      } catch (ApplicationNotFoundException e) {
        throw new YarnException(
            "The ResourceManager has forgotten %s. It keeps applications across a restart only with %s"
                .formatted(id, YarnConfiguration.RECOVERY_ENABLED),
            e);
      } catch (IOException e) {
        if (!isOutage(e) || !retry.isWithin(outageTimeout)) {
          throw e;
        } else if (first) {
          terminal.notice("The ResourceManager does not answer; waiting for it to come back");
        }
      }
      // Unlike Retry.pause, this clears an interrupt, which would fail the calls that clean up.
      Thread.sleep(retry.nextPause().toMillis());
    }
  }

  /** Returns whether the ResourceManager is down, standing by or starting, so a retry may work. */
  private static boolean isOutage(IOException failure) {
    IOException unwrapped =
        failure instanceof RemoteException remote ? remote.unwrapRemoteException() : failure;
    return Stream.<Throwable>iterate(unwrapped, Objects::nonNull, Throwable::getCause)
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
