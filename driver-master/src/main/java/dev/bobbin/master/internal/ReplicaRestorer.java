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
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Orders members to make a second copy of each block that has lost one. */
final class ReplicaRestorer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaRestorer.class);
  private static final Duration PAUSE = Duration.ofMillis(500);

  private final MasterState state;
  private final RpcClient client;
  private final BiConsumer<Member, String> declareLost;
  private final Lock copying = new ReentrantLock(true);
  private final ExecutorService thread;

  ReplicaRestorer(MasterState state, RpcClient client, BiConsumer<Member, String> declareLost) {
    this.state = state;
    this.client = client;
    this.declareLost = declareLost;
    thread = Threads.repeat("replicas", PAUSE, this::restoreWhatIsDue);
  }

  /** Runs work while no other copy is in progress, which could bring a removed block back. */
  <T> T exclusively(Supplier<T> work) {
    copying.lock();
    try {
      return work.get();
    } finally {
      copying.unlock();
    }
  }

  private void restoreWhatIsDue() {
    for (boolean busy = true; busy && !Thread.currentThread().isInterrupted(); ) {
      busy = exclusively(this::restoreSome);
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
            // No timeout, as a block may have any size. The member's own calls have deadlines, and
            // this one fails if the member is lost.
            call.join();
          } catch (CompletionException e) {
            StatusException failure = StatusException.of(e);
            if (failure.status() == Status.UNAVAILABLE) {
              declareLost.accept(order.member(), "it may still be copying " + order.block().name());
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
