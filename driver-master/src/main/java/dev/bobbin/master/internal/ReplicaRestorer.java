package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.RestoreReplica;
import dev.bobbin.protocol.internal.wire.Status;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Has members make second copies of the blocks that have lost one. */
final class ReplicaRestorer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaRestorer.class);
  private static final Duration PAUSE = Duration.ofMillis(500);

  private final MasterState state;
  private final RpcClient client;
  private final BiConsumer<Member, String> giveUpOn;
  private final Lock copying = new ReentrantLock(true);
  private final ExecutorService thread;

  ReplicaRestorer(MasterState state, RpcClient client, BiConsumer<Member, String> giveUpOn) {
    this.state = state;
    this.client = client;
    this.giveUpOn = giveUpOn;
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
    for (boolean busy = true; busy && !Thread.currentThread().isInterrupted(); ) {
      copying.lock();
      try {
        busy = restoreSome();
      } finally {
        copying.unlock();
      }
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
            // A copy takes as long as its size needs. The member's own calls have deadlines, and
            // this one fails if it is lost.
            call.join();
          } catch (CompletionException e) {
            StatusException failure = StatusException.of(e);
            if (failure.status() == Status.UNAVAILABLE) {
              giveUpOn.accept(order.member(), "it may still be copying " + order.block().name());
            }
            LOG.debug("{} still has one copy", order.block().name(), failure);
          }
        });
    return !calls.isEmpty();
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
