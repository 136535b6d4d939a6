package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.RestoreReplica;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Has members make second copies of the blocks that have lost one. */
final class ReplicaRestorer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaRestorer.class);
  private static final Duration PAUSE = Duration.ofMillis(500);

  private final MasterState state;
  private final RpcClient client;
  private final Duration timeout;
  private final Lock copying = new ReentrantLock(true);
  private final ExecutorService thread;

  ReplicaRestorer(MasterState state, RpcClient client, Duration timeout) {
    this.state = state;
    this.client = client;
    this.timeout = timeout;
    thread = Threads.repeat("replicas", PAUSE, this::restoreWhatIsDue);
  }

  /** Runs a removal while no copy is under way, which could otherwise bring a block back. */
  void whilePaused(Runnable removal) {
    copying.lock();
    try {
      removal.run();
    } finally {
      copying.unlock();
    }
  }

  private void restoreWhatIsDue() {
    for (AtomicBoolean busy = new AtomicBoolean(true);
        busy.get() && !Thread.currentThread().isInterrupted(); ) {
      whilePaused(() -> busy.set(restoreSome()));
    }
  }

  private boolean restoreSome() {
    Map<ReplicaNeeds.Order, CompletableFuture<Response>> calls = new LinkedHashMap<>();
    for (ReplicaNeeds.Order order : state.takeReplicaOrders()) {
      RestoreReplica.Builder restore =
          RestoreReplica.newBuilder()
              .setBlock(order.block().name())
              .setLevel(order.level().name())
              .setNode(order.origin().toWire());
      calls.put(
          order,
          client.send(order.member().address(), Request.newBuilder().setRestoreReplica(restore)));
    }
    calls.forEach(
        (order, call) -> {
          try {
            // The member's own calls end after one timeout, and it should be the first to give up.
            client.await(call, order.member().address(), timeout);
          } catch (StatusException e) {
            LOG.debug("{} still has one copy", order.block().name(), e);
          }
        });
    return !calls.isEmpty();
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
