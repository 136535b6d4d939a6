package dev.bobbin.master.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.block.StorageException.Reason;
import dev.bobbin.executor.internal.cluster.MasterClient;
import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.KeyLock;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.DescribeNode;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The master's dealings with the nodes' services.
 *
 * <p>A node that is lost misses removals. So it is emptied before it is used again, or a removed
 * block could win over a newer one of its name. For the same reason every removal names the
 * containers that were lost lately: they may still be running, and about to put a replica.
 */
final class NodeWatch implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NodeWatch.class);

  private static final int LOST_REMEMBERED = 256;

  /** After these, nothing at the address serves this attempt of the application. */
  private static final Set<Reason> GONE =
      Set.of(Reason.UNREACHABLE, Reason.UNAUTHENTICATED, Reason.FENCED);

  private final MasterState state;
  private final RpcClient client;
  private final BiConsumer<NodeId, String> lose;

  /** Connecting can take long, so no worker does it. A thread serves one node or one member. */
  private final ExecutorService background = Executors.newCachedThreadPool(Threads.named("nodes"));

  private final KeyLock<NodeId> reviving = new KeyLock<>();
  private final Map<Address, CompletableFuture<Boolean>> probes = new ConcurrentHashMap<>();

  private final Deque<String> lostLately = new ArrayDeque<>();

  NodeWatch(MasterState state, RpcClient client, BiConsumer<NodeId, String> lose) {
    this.state = state;
    this.client = client;
    this.lose = lose;
  }

  /**
   * Calls a node or a member once, and returns whether it is there. A node that is not is lost. One
   * that answers with an error of its own is there.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // Each outcome completes the verdict.
  CompletableFuture<Boolean> probe(Address holder) {
    if (!state.nodes().contains(new NodeId(holder))
        && state.members().stream().noneMatch(member -> member.address().equals(holder))) {
      return CompletableFuture.completedFuture(false);
    }
    CompletableFuture<Boolean> verdict = new CompletableFuture<>();
    CompletableFuture<Boolean> running = probes.putIfAbsent(holder, verdict);
    if (running != null) {
      return running;
    }
    ask(holder, describe())
        .handle((answer, failure) -> failure == null || isThereDespite(holder, failure))
        .whenComplete(
            (there, failure) -> {
              probes.remove(holder);
              if (failure == null) {
                verdict.complete(there);
              } else {
                verdict.completeExceptionally(failure);
              }
            });
    return verdict;
  }

  private boolean isThereDespite(Address holder, Throwable failure) {
    boolean silent = failure.getCause() instanceof TimeoutException;
    StatusException refusal = StatusException.of(failure);
    boolean gone = silent || GONE.contains(refusal.reason());
    if (gone) {
      lose.accept(
          new NodeId(holder), silent ? "it does not answer" : String.valueOf(refusal.getMessage()));
    }
    return !gone;
  }

  /** Gets a node ready for a new member. The result fails if the node cannot be used. */
  CompletableFuture<?> welcome(NodeId node) {
    return CompletableFuture.allOf(
            state.nodes().stream()
                .map(NodeId::address)
                .filter(
                    earlier ->
                        earlier.store() != node.address().store()
                            && earlier.host().equals(node.host())
                            && earlier.port() == node.address().port())
                .map(this::probe)
                .toArray(CompletableFuture<?>[]::new))
        .thenRunAsync(() -> reviving.withLock(node, () -> reviveIfLost(node)), background)
        .whenComplete((done, failure) -> Threads.logIfError(failure));
  }

  private NodeId reviveIfLost(NodeId node) {
    if (state.isLost(node)) {
      client.call(node.address(), request(fencing().setEverything(true)));
      state.reviveNode(node);
      LOG.info("{} is back, and has been emptied", node);
    }
    return node;
  }

  /**
   * Has a member's node refuse it now, and everyone else from the next removal on. It never blocks.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // If the node does not hear now, it does then too.
  synchronized void fence(Member member) {
    lostLately.add(member.id().container());
    if (lostLately.size() > LOST_REMEMBERED) {
      lostLately.remove();
    }
    ask(member.node().address(), request(fencing()));
  }

  private CompletableFuture<Response> ask(Address server, Request.Builder request) {
    return CompletableFuture.completedFuture(request)
        .thenComposeAsync(
            sent ->
                client
                    .send(server, sent)
                    .orTimeout(MasterClient.PROBE_TIME.toMillis(), MILLISECONDS),
            background);
  }

  /**
   * Removes a group from every node, waiting for those that are restarting, and returns the
   * failures of those that did not do it and are not lost.
   */
  Map<NodeId, StatusException> remove(BlockGroup group, NodeClient nodes) {
    Request.Builder removal = removalOf(group);
    Map<NodeId, Supplier<Response>> answers = new LinkedHashMap<>();
    state.nodes().forEach(node -> answers.put(node, nodes.start(node, removal)));
    Map<NodeId, StatusException> failures = new LinkedHashMap<>();
    // A driver that was interrupted cleans up too, and its nodes are not to blame for that.
    boolean interrupted = Thread.interrupted();
    answers.forEach(
        (node, answer) -> {
          try {
            Response unused = answer.get();
          } catch (StatusException e) {
            if (!state.isLost(node)) {
              failures.put(node, e);
            }
          }
        });
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return failures;
  }

  Request.Builder removalOf(BlockGroup group) {
    return request(fencing().addGroups(group.toWire()));
  }

  private synchronized RemoveBlocks.Builder fencing() {
    return RemoveBlocks.newBuilder().addAllFenced(lostLately);
  }

  private static Request.Builder describe() {
    return Request.newBuilder().setDescribeNode(DescribeNode.getDefaultInstance());
  }

  private static Request.Builder request(RemoveBlocks.Builder removal) {
    return Request.newBuilder().setRemoveBlocks(removal);
  }

  @Override
  public void close() {
    background.shutdownNow();
  }
}
