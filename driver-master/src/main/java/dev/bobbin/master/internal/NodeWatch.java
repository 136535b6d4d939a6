package dev.bobbin.master.internal;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.executor.internal.cluster.SingleFlight;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The master's dealings with the nodes' services.
 *
 * <p>A node that is lost misses removals. So it is emptied before it is used again, or a removed
 * block could win over a newer one of its name. For the same reason a node hears of lost containers
 * before it hears of a removal: they may still be running.
 */
final class NodeWatch implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeWatch.class);
  private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(15);

  private final MasterState state;
  private final RpcClient client;
  private final BiConsumer<Address, String> lose;
  private final ExecutorService background = Threads.pool("nodes", 1);
  private final SingleFlight<Address> reviving = new SingleFlight<>();
  private final Map<Address, CompletableFuture<?>> probes = new ConcurrentHashMap<>();

  /** The lost containers that each node has not acknowledged yet. */
  private final Map<Address, Set<String>> unfenced = new ConcurrentHashMap<>();

  NodeWatch(MasterState state, RpcClient client, BiConsumer<Address, String> lose) {
    this.state = state;
    this.client = client;
    this.lose = lose;
  }

  /** Calls a node once, and loses it unless it answers. The result never fails. */
  @SuppressWarnings("FutureReturnValueIgnored") // Each outcome completes the verdict.
  CompletableFuture<?> probe(Address node) {
    CompletableFuture<Boolean> verdict = new CompletableFuture<>();
    CompletableFuture<?> running = probes.putIfAbsent(node, verdict);
    if (running != null) {
      return running;
    }
    client
        .send(node, request(RemoveBlocks.newBuilder()))
        .orTimeout(PROBE_TIMEOUT.toMillis(), MILLISECONDS)
        .whenComplete(
            (answer, failure) -> {
              if (failure != null && StatusException.of(failure).status() != Status.BUSY) {
                lose.accept(
                    node,
                    failure instanceof TimeoutException
                        ? "it does not answer"
                        : String.valueOf(StatusException.of(failure).getMessage()));
              }
              probes.remove(node);
              verdict.complete(true);
            });
    return verdict;
  }

  /**
   * Gets a node ready for a new member. It may wait for the node, and throws if that cannot be
   * used.
   */
  void welcome(Address node) {
    state.nodes().stream()
        .filter(
            earlier ->
                earlier.store() != node.store()
                    && earlier.host().equals(node.host())
                    && earlier.port() == node.port())
        .map(this::probe)
        .forEach(CompletableFuture::join);
    reviving.run(
        node,
        () -> {
          if (state.isLost(node)) {
            client.call(node, request(fencing(node).setEverything(true)));
            state.reviveNode(node);
            LOG.info("{} is back, and has been emptied", node);
          }
          return node;
        });
  }

  /** Has a member's node refuse it. It never blocks. */
  @SuppressWarnings(
      "FutureReturnValueIgnored") // If the node does not hear now, it does with the next removal.
  void fence(Member member) {
    Address node = member.node();
    unfenced.computeIfAbsent(node, same -> ConcurrentHashMap.newKeySet()).add(member.container());
    try {
      background.execute(
          () -> {
            RemoveBlocks.Builder fence = fencing(node);
            client
                .send(node, request(fence))
                .orTimeout(PROBE_TIMEOUT.toMillis(), MILLISECONDS)
                .thenRun(() -> acknowledged(node, fence));
          });
    } catch (RejectedExecutionException masterHasClosed) {
      LOG.debug("Not fencing {}", member.container());
    }
  }

  /**
   * Removes a group from every node, waiting for those that are restarting. One that does not do it
   * is lost.
   */
  void remove(BlockGroup group, NodeClient nodes) {
    List<Runnable> answers = new ArrayList<>();
    for (Address node : state.nodes()) {
      RemoveBlocks.Builder removal = fencing(node).addGroups(group.toWire());
      Supplier<Response> answer = nodes.start(node, request(removal));
      answers.add(
          () -> {
            try {
              Response unused = answer.get();
              acknowledged(node, removal);
            } catch (StatusException e) {
              lose.accept(node, "it did not remove " + group + ": " + e.getMessage());
            }
          });
    }
    answers.forEach(Runnable::run);
  }

  private RemoveBlocks.Builder fencing(Address node) {
    return RemoveBlocks.newBuilder()
        .addAllFenced(List.copyOf(unfenced.getOrDefault(node, Set.of())));
  }

  private void acknowledged(Address node, RemoveBlocks.Builder request) {
    request
        .getFencedList()
        .forEach(container -> requireNonNull(unfenced.get(node)).remove(container));
  }

  private static Request.Builder request(RemoveBlocks.Builder removal) {
    return Request.newBuilder().setRemoveBlocks(removal);
  }

  @Override
  public void close() {
    Threads.drain(background);
  }
}
