package dev.bobbin.spark.internal.read;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.stream.Collectors.groupingBy;

import dev.bobbin.spark.internal.Connections;
import dev.bobbin.spark.internal.Node;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets all of a task's blocks, with one request in flight per node, and within Spark's limits on
 * requests and bytes in flight. It reads the local ones while it would otherwise wait.
 *
 * <p>A range is delivered whole or not at all, and one that was not goes back to its node's queue.
 * So after a failure the task asks for exactly what it still lacks, there or at another copy. Only
 * {@link #close} may be called by another thread than the reading one.
 */
final class Fetcher implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(Fetcher.class);
  private static final long KILL_CHECK_MILLIS = 100;

  /** A machine that has died closes no connection. After this, another copy is looked for. */
  private static final long SILENCE_MILLIS = 5000;

  /** The lowest rate that is expected of a node. It gives large requests more time. */
  private static final long SLOW_BYTES_PER_MILLI = 10_000;

  private record Arrival(Outcome outcome, long millis) {}

  /** A request in flight, and when it counts as silent. */
  private record Flight(CompletableFuture<Outcome> outcome, long overdueAt) {}

  private final ReadContext read;
  private final FetchClient client;
  private final Outages outages;
  private final Detours detours;
  private final LocalFiles files;
  private final Queue<Range> local;

  // A node with ranges left is in one of these two, or has a request in flight.
  private final Queue<NodeQueue> nodesToAsk;
  private final List<NodeQueue> nodesToRetry = new ArrayList<>();

  private final BlockingQueue<Arrival> arrivals = new LinkedBlockingQueue<>();
  private final Queue<Bundle> ready = new ConcurrentLinkedQueue<>();
  private final IdentityHashMap<Request, Flight> inFlight = new IdentityHashMap<>();

  /** The failures at each node, which count on if the task comes back from another copy. */
  private final Map<Node, Outages.Retry> retries = new HashMap<>();

  private long bytesInFlight;
  private volatile @Nullable BundleDecoder current;
  private volatile boolean closed;

  /** An error that kept an outcome from being queued. Unless it is thrown, the task would hang. */
  private volatile @Nullable Error callbackError;

  Fetcher(ReadContext read, FetchPlan plan, FetchClient client, Outages outages, Detours detours) {
    this.detours = detours;
    this.read = read;
    this.client = client;
    this.outages = outages;
    files = plan.files;
    local = plan.local;
    nodesToAsk = new ArrayDeque<>(plan.nodes);
  }

  /** Returns the next stream, or null at the end. The previous one must have been read fully. */
  @Nullable BlockStream next() throws IOException, InterruptedException {
    while (true) {
      BundleDecoder decoder = current;
      if (decoder != null) {
        BlockStream stream = decoder.next();
        if (stream != null) {
          return stream;
        }
        decoder.close();
      }
      Bundle bundle = nextBundle();
      if (bundle == null) {
        return null;
      }
      current = new BundleDecoder(read, bundle);
      if (closed) {
        // The task has ended meanwhile, on another thread.
        close();
      }
    }
  }

  private @Nullable Bundle nextBundle() throws InterruptedException {
    while (true) {
      checkAlive();
      sendRequests();
      Bundle bundle = ready.poll();
      if (bundle != null) {
        return bundle;
      }
      Arrival arrival = arrivals.poll();
      if (arrival == null) {
        if (!local.isEmpty()) {
          return counted(files.open(local.remove()), 0);
        } else if (inFlight.isEmpty() && nodesToRetry.isEmpty()) {
          return null;
        }
        long began = System.nanoTime();
        arrival = arrivals.poll(KILL_CHECK_MILLIS, MILLISECONDS);
        read.metrics().incFetchWaitTime(millisSince(began));
      }
      if (arrival != null) {
        accept(arrival);
      } else {
        leaveSilentNodes();
      }
    }
  }

  private void leaveSilentNodes() {
    long now = System.nanoTime();
    inFlight.replaceAll(
        (request, flight) -> {
          if (now - flight.overdueAt() < 0) {
            return flight;
          } else if (detours.shouldLeave(request)) {
            IOException silence = new IOException(request.source().node + " does not answer");
            flight.outcome().complete(Outcome.failed(request, silence));
          }
          return new Flight(flight.outcome(), now + MILLISECONDS.toNanos(SILENCE_MILLIS));
        });
  }

  private void checkAlive() {
    read.context().killTaskIfInterrupted();
    if (closed) {
      throw new IllegalStateException("A shuffle is being read after its task has ended");
    }
    Error error = callbackError;
    if (error != null) {
      throw error;
    }
  }

  /** Sends the requests that are due and fit the limits. */
  void sendRequests() {
    nodesToRetry.removeIf(queue -> outages.isDue(queue.retry) && nodesToAsk.add(queue));
    for (NodeQueue queue; (queue = nodesToAsk.peek()) != null && hasRoomFor(queue); ) {
      read.context().killTaskIfInterrupted();
      if (queue.takesBundles() && !client.takesBundles(read, queue.node)) {
        queue.stopBundles();
      }
      send(nodesToAsk.remove().take());
    }
  }

  private boolean hasRoomFor(NodeQueue queue) {
    return inFlight.isEmpty()
        || (inFlight.size() < read.settings().maxRequestsInFlight
            && bytesInFlight + queue.nextEstimate() <= read.settings().maxBytesInFlight);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The future never fails.
  private void send(Request request) {
    bytesInFlight += request.estimate();
    long sent = System.nanoTime();
    long patience = SILENCE_MILLIS + request.estimate() / SLOW_BYTES_PER_MILLI;
    CompletableFuture<Outcome> first = new CompletableFuture<>();
    inFlight.put(request, new Flight(first, sent + MILLISECONDS.toNanos(patience)));
    client
        .fetch(read, request)
        .thenAccept(
            outcome -> {
              if (!first.complete(outcome)) {
                outcome.release();
              }
            });
    first.thenAccept(
        outcome -> {
          try {
            arrivals.add(new Arrival(outcome, millisSince(sent)));
          } catch (Error e) {
            callbackError = e;
          }
          if (closed) {
            discardBundles();
          }
        });
  }

  private void accept(Arrival arrival) {
    Outcome outcome = arrival.outcome();
    NodeQueue queue = outcome.request().source();
    inFlight.remove(outcome.request());
    bytesInFlight -= outcome.request().estimate();
    ready.addAll(outcome.delivered());
    if (closed) {
      discardBundles();
      return;
    }
    for (int i = 0; i < outcome.delivered().size(); i++) {
      counted(outcome.delivered().get(i), i == 0 ? arrival.millis() : 0);
    }
    if (!outcome.delivered().isEmpty()) {
      queue.retry = null;
      retries.remove(queue.node);
      outages.answered(queue.node);
    }
    queue.putBack(outcome.rest());
    Throwable failure = outcome.failure();
    boolean pauses = failure != null && handleFailure(outcome, failure);
    if (failure == null && outcome.delivered().isEmpty()) {
      // The first range is missing, or larger than the driver knows. Spark's request tells which.
      Range first = outcome.rest().get(0);
      queue.download(first);
      queue.moveLocal(files, local, first::equals);
    }
    if (!queue.isEmpty()) {
      (pauses ? nodesToRetry : nodesToAsk).add(queue);
    }
  }

  /** Fails the task or prepares the node's next request, and returns whether that has to wait. */
  private boolean handleFailure(Outcome outcome, Throwable failure) {
    NodeQueue queue = outcome.request().source();
    Range first = outcome.rest().get(0);
    if (Connections.isRefusal(failure)) {
      if (outcome.request().kind() != Request.Kind.BUNDLE) {
        Range other =
            detours
                .insteadOf(first)
                .orElseThrow(() -> FetchFailures.unreadable(read, first, failure));
        queue.removeIf(first::equals);
        enqueue(List.of(other));
        return false;
      }
      client.refusedBundle(queue.node, failure);
      queue.stopBundles();
      queue.moveLocal(files, local, any -> true);
      return false;
    }
    Outages.Retry retry =
        outages.failed(queue.node, read.isService(queue.node), retries.get(queue.node));
    if (retry != null) {
      retries.put(queue.node, retry);
    }
    if (queue.retry == null) {
      queue.groupByWriter();
      queue.moveLocal(files, local, any -> true);
    }
    if (!queue.isEmpty() && !(failure instanceof OutOfMemoryError)) {
      enqueue(detours.divert(queue, retry == null));
    }
    if (queue.isEmpty()) {
      return false;
    }
    if (retry == null) {
      boolean namesOneWriter =
          Range.byWriter(outcome.rest()).size() == 1 && queue.ranges().contains(first);
      throw FetchFailures.unreadable(read, namesOneWriter ? first : queue.first(), failure);
    }
    if (failure instanceof OutOfMemoryError) {
      // Netty had no buffer for the answer, and a download needs none of that size.
      outcome.rest().forEach(queue::download);
    }
    if (queue.retry == null) {
      LOG.warn("Waiting for {}, which fails: {}", queue.node, failure.toString());
    }
    queue.retry = retry;
    read.counters().retries.inc();
    return true;
  }

  /** Queues ranges that have turned to another copy. */
  private void enqueue(List<Range> diverted) {
    read.counters().readsMoved.inc(diverted.size());
    diverted.stream()
        .collect(groupingBy(range -> Node.of(range.writer())))
        .forEach(
            (node, ranges) -> {
              NodeQueue queue = new NodeQueue(read, node, client.takesBundles(read, node));
              queue.addAll(ranges);
              queue.groupByWriter();
              nodesToAsk.add(queue);
            });
  }

  private Bundle counted(Bundle bundle, long millis) {
    if (bundle.bytes().size() == 0) {
      IOException empty = new IOException("The block is empty, but the driver lists bytes");
      throw FetchFailures.unreadable(read, bundle.ranges().get(0), empty);
    }
    read.count(bundle, millis);
    return bundle;
  }

  private static long millisSince(long nanos) {
    return NANOSECONDS.toMillis(System.nanoTime() - nanos);
  }

  private void discardBundles() {
    for (Arrival arrival; (arrival = arrivals.poll()) != null; ) {
      arrival.outcome().release();
    }
    for (Bundle bundle; (bundle = ready.poll()) != null; ) {
      bundle.release();
    }
  }

  /** Releases the buffers. It may be called at any time, and more than once. */
  @Override
  public void close() throws IOException {
    closed = true;
    discardBundles();
    BundleDecoder decoder = current;
    if (decoder != null) {
      decoder.close();
    }
  }
}
