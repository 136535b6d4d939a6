package dev.bobbin.job.internal.yarn;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.job.internal.driver.AttemptLedger;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.wire.Request;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadPoolExecutor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Clears earlier attempts' blocks, and records this attempt's nodes for later ones to clear. */
final class EarlierAttempts implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(EarlierAttempts.class);

  private final AttemptLedger ledger;
  private final ThreadPoolExecutor writer = Threads.pool("ledger", 1);
  private final Set<Address> recorded = ConcurrentHashMap.newKeySet();

  /** Connects to the recorded nodes, which makes each delete the blocks of earlier attempts. */
  @SuppressWarnings("FutureReturnValueIgnored") // A node that is down clears them at the end.
  EarlierAttempts(AttemptLedger ledger, MasterServer master, Duration timeout) throws IOException {
    this.ledger = ledger;
    for (Address node : ledger.nodes()) {
      Request.Builder any = NodeClient.describeRequest();
      master.client().send(node, any).orTimeout(timeout.toMillis(), MILLISECONDS);
    }
    // Executors may still register after close().
    writer.setRejectedExecutionHandler(new ThreadPoolExecutor.DiscardPolicy());
    master.addListener((member, joined) -> record(member.node().address()));
  }

  private void record(Address node) {
    if (recorded.add(node)) {
      writer.execute(
          () -> {
            try {
              ledger.addNode(node);
            } catch (IOException e) {
              LOG.warn("A later attempt would not clear {}: {}", node, e.toString());
            }
          });
    }
  }

  @Override
  public void close() {
    Threads.drain(writer);
  }
}
