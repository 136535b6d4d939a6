package dev.bobbin.spark;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets a task's blocks, with one bundle under way from each node and within Spark's limits on what
 * is in flight.
 *
 * <p>It never retries and never gives up on a node. A bundle that fails goes to Spark's fetcher at
 * once, which does both as the job's settings say. What was never meant for a bundle goes there
 * last, unless it fits the limits beside the bundles.
 */
final class Fetcher implements BlockStreams {
  private static final Logger LOG = LoggerFactory.getLogger(Fetcher.class);
  private static final long KILL_CHECK_MILLIS = 100;

  private record Outcome(
      BundleRequest request, long millis, @Nullable Bundle bundle, @Nullable Throwable failure) {
    void discard() {
      if (bundle != null) {
        bundle.bytes().release();
      }
    }
  }

  private final Read read;
  private final FetchPlan plan;
  private final Nodes nodes;
  private final Queue<Node> unasked;
  private final BlockingQueue<Outcome> outcomes = new LinkedBlockingQueue<>();
  private int requestsInFlight;
  private long bytesInFlight;
  private volatile BlockStreams current = NONE;
  private volatile boolean closed;

  /** What kept an outcome from being queued, which the task would otherwise await for ever. */
  private volatile @Nullable Error undelivered;

  Fetcher(Read read, FetchPlan plan, Nodes nodes) {
    this.read = read;
    this.plan = plan;
    this.nodes = nodes;
    // Otherwise all tasks would turn to the same node first.
    List<Node> shuffled = new ArrayList<>(plan.byNode.keySet());
    Collections.shuffle(shuffled);
    unasked = new ArrayDeque<>(shuffled);
  }

  /** Sends the first requests, which a task with several inputs may not await for a while. */
  void start() throws InterruptedException {
    ask();
    long forSpark = plan.forSpark.stream().mapToLong(Range::estimate).sum();
    if (forSpark > 0 && unasked.isEmpty() && (requestsInFlight == 0 || hasRoomFor(forSpark))) {
      current = leaveTheRestToSpark();
    }
  }

  @Override
  public @Nullable InputStream next() throws IOException, InterruptedException {
    do {
      InputStream stream = current.next();
      if (stream != null) {
        return stream;
      }
      current.close();
    } while (advance());
    return null;
  }

  /** Replaces the current streams, unless there are no more. */
  private boolean advance() throws IOException, InterruptedException {
    if (requestsInFlight > 0) {
      current = accept(awaitOutcome());
      if (closed) {
        // The task has ended meanwhile, on another thread.
        current.close();
      }
      ask();
    } else if (!plan.forSpark.isEmpty()) {
      current = leaveTheRestToSpark();
    } else {
      return false;
    }
    return true;
  }

  private BlockStreams leaveTheRestToSpark() {
    BlockStreams rest = SparkFetcher.start(read, plan.forSpark);
    plan.forSpark.clear();
    return rest;
  }

  private void ask() throws InterruptedException {
    while (!unasked.isEmpty()
        && (requestsInFlight == 0 || hasRoomFor(read.settings().bundleBytes))) {
      read.context().killTaskIfInterrupted();
      Node node = unasked.remove();
      if (nodes.lacksBobbin(node)) {
        plan.forSpark.addAll(plan.waitingAt(node));
      } else {
        send(BundleRequest.take(read, node, plan.waitingAt(node)));
      }
    }
  }

  private boolean hasRoomFor(long bytes) {
    return requestsInFlight < read.settings().maxRequestsInFlight
        && bytesInFlight + bytes <= read.settings().maxBytesInFlight;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Both ends become an outcome.
  private void send(BundleRequest request) throws InterruptedException {
    requestsInFlight++;
    bytesInFlight += request.estimate();
    long sent = System.nanoTime();
    nodes
        .fetch(read.env().blockManager().blockStoreClient(), request)
        .whenComplete(
            (bundle, failure) -> {
              try {
                outcomes.add(new Outcome(request, millisSince(sent), bundle, failure));
              } catch (Error e) {
                undelivered = e;
              }
              if (closed) {
                discardOutcomes();
              }
            });
  }

  private Outcome awaitOutcome() throws InterruptedException {
    long began = System.nanoTime();
    Outcome outcome;
    do {
      read.context().killTaskIfInterrupted();
      if (closed) {
        throw new IllegalStateException("A shuffle is being read after its task has ended");
      }
      Error error = undelivered;
      if (error != null) {
        throw error;
      }
      outcome = outcomes.poll(KILL_CHECK_MILLIS, MILLISECONDS);
    } while (outcome == null);
    read.metrics().incFetchWaitTime(millisSince(began));
    return outcome;
  }

  private BlockStreams accept(Outcome outcome) throws IOException {
    BundleRequest request = outcome.request();
    Bundle bundle = outcome.bundle();
    requestsInFlight--;
    bytesInFlight -= request.estimate();
    boolean refused = bundle == null && nodes.lacksBobbin(request.node());
    int settled = bundle != null ? bundle.ranges().size() : refused ? 0 : request.ranges().size();
    Deque<Range> waiting = plan.waitingAt(request.node());
    for (int i = request.ranges().size() - 1; i >= settled; i--) {
      waiting.addFirst(request.ranges().get(i));
    }
    if (!waiting.isEmpty()) {
      unasked.add(request.node());
    }
    if (bundle != null) {
      count(bundle, outcome.millis());
      return new BundleDecoder(read, bundle);
    } else if (refused) {
      return NONE;
    }
    LOG.info(
        "Spark's reader takes over {} blocks from {}: {}",
        settled,
        request.node(),
        String.valueOf(outcome.failure()));
    return SparkFetcher.start(read, request.ranges());
  }

  private void count(Bundle bundle, long millis) {
    long localBlocks = 0;
    long localBytes = 0;
    for (int i = 0; i < bundle.ranges().size(); i++) {
      if (read.isLocal(bundle.ranges().get(i).writer())) {
        localBlocks++;
        localBytes += bundle.lengths().get(i);
      }
    }
    long remoteBlocks = bundle.ranges().size() - localBlocks;
    read.metrics().incLocalBlocksFetched(localBlocks);
    read.metrics().incLocalBytesRead(localBytes);
    read.metrics().incRemoteBlocksFetched(remoteBlocks);
    read.metrics().incRemoteBytesRead(bundle.bytes().size() - localBytes);
    read.metrics().incRemoteReqsDuration(remoteBlocks > 0 ? millis : 0);
    read.counters().blocks.inc(bundle.ranges().size());
  }

  private static long millisSince(long nanos) {
    return NANOSECONDS.toMillis(System.nanoTime() - nanos);
  }

  private void discardOutcomes() {
    for (Outcome outcome; (outcome = outcomes.poll()) != null; ) {
      outcome.discard();
    }
  }

  @Override
  public void close() throws IOException {
    closed = true;
    discardOutcomes();
    current.close();
  }
}
