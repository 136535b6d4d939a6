package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.RestoreReplica;
import dev.bobbin.protocol.internal.wire.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Orders members to copy the blocks that have lost their second copy, or whose node drains. */
final class ReplicaRestorer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaRestorer.class);
  private static final Duration PAUSE = Duration.ofMillis(500);

  private record Call(Member member, CompletableFuture<Response> answer) {}

  private final MasterState state;
  private final ExecutorId driver;
  private final RpcClient client;
  private final BiConsumer<Member, String> declareLost;
  private final Lock copying = new ReentrantLock(true);
  private final ExecutorService thread;

  ReplicaRestorer(
      MasterState state,
      RpcClient client,
      ExecutorId driver,
      BiConsumer<Member, String> declareLost) {
    this.driver = driver;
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

  /** Gives each member its next orders, and returns whether any has succeeded. */
  private boolean restoreSome() {
    List<Call> calls = new ArrayList<>();
    for (ReplicaNeeds.Order order : state.takeReplicaOrders()) {
      RestoreReplica.Builder restore =
          RestoreReplica.newBuilder()
              .setBlock(order.block().name())
              .setLevel(order.level().name())
              .setNode(order.origin().toWire());
      calls.add(send(order.member(), Request.newBuilder().setRestoreReplica(restore)));
    }
    state
        .planMoves(driver)
        .forEach(
            (member, move) -> calls.add(send(member, Request.newBuilder().setMoveBlocks(move))));
    boolean any = false;
    for (Call call : calls) {
      any |= succeeds(call);
    }
    return any;
  }

  private Call send(Member member, Request.Builder request) {
    return new Call(member, client.send(member.address(), request));
  }

  private boolean succeeds(Call call) {
    try {
      // No timeout, as a block may have any size. The member's own calls have deadlines, and this
      // one fails if the member is lost.
      call.answer().join();
      return true;
    } catch (CompletionException e) {
      StatusException failure = StatusException.of(e);
      if (failure.status() == Status.UNAVAILABLE) {
        declareLost.accept(call.member(), "it may still be copying a block");
      }
      LOG.debug("{} has not copied a block", call.member().id(), failure);
      return false;
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
