package dev.bobbin.job.internal.yarn;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.job.internal.driver.AttemptLedger;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.wire.DescribeNode;
import dev.bobbin.protocol.internal.wire.Request;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Clears what earlier attempts stored, and leaves a later one the list of nodes with which to do
 * the same.
 */
final class EarlierAttempts implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(EarlierAttempts.class);

  private final AttemptLedger ledger;
  private final ExecutorService writer = Threads.pool("ledger", 1);
  private final Set<Address> noted = new HashSet<>();

  /** A node deletes an attempt's blocks as soon as a later attempt connects to it. */
  @SuppressWarnings(
      "FutureReturnValueIgnored") // A node that is away deletes them when the application ends.
  EarlierAttempts(AttemptLedger ledger, MasterServer master, Duration timeout) throws IOException {
    this.ledger = ledger;
    for (Address node : ledger.nodes()) {
      master
          .client()
          .send(node, Request.newBuilder().setDescribeNode(DescribeNode.getDefaultInstance()))
          .orTimeout(timeout.toMillis(), MILLISECONDS);
    }
    master.watch((member, joined) -> note(member.node().address()));
  }

  private synchronized void note(Address node) {
    if (!writer.isShutdown() && noted.add(node)) {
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
    synchronized (this) {
      writer.shutdown();
    }
    Threads.drain(writer);
  }
}
