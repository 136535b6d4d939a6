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
 * Fetches a task's blocks, with at most one bundle in flight per node, and within Spark's limits on
 * requests and bytes in flight.
 *
 * <p>It neither retries nor declares a node failed: a failed bundle goes at once to Spark's
 * fetcher, which does both as the job's settings say. Blocks that were set aside for Spark's
 * fetcher are fetched last, unless they fit the limits together with the bundles.
 */
final class BundleFetcher implements BlockStreams {
  private static final Logger LOG = LoggerFactory.getLogger(BundleFetcher.class);
  private static final long KILL_CHECK_MILLIS = 100;

  private record Outcome(
      BundleRequest request, long millis, @Nullable Bundle bundle, @Nullable Throwable failure) {}

  private final ReadContext read;
  private final FetchPlan plan;
  private final BundleClient client;
  private final Queue<Node> nodesToAsk;
  private final BlockingQueue<Outcome> outcomes = new LinkedBlockingQueue<>();
  private int requestsInFlight;
  private long bytesInFlight;
  private volatile BlockStreams current = NONE;
  private volatile boolean closed;

  /** An error that kept an outcome from being queued. Unless it is thrown, the task would hang. */
  private volatile @Nullable Error callbackError;

  BundleFetcher(ReadContext read, FetchPlan plan, BundleClient client) {
    this.read = read;
    this.plan = plan;
    this.client = client;
    // Shuffle the nodes, or all tasks would ask the same node first.
    List<Node> shuffled = new ArrayList<>(plan.byNode.keySet());
    Collections.shuffle(shuffled);
    nodesToAsk = new ArrayDeque<>(shuffled);
  }

  /** Sends the first requests now, since a task with several inputs may read this one later. */
  void start() throws InterruptedException {
    sendRequests();
    long forSpark = plan.forSpark.stream().mapToLong(Range::estimate).sum();
    if (forSpark > 0 && nodesToAsk.isEmpty() && (requestsInFlight == 0 || hasRoomFor(forSpark))) {
      current = startSparkFetcher();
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

  /** Moves on to the next bundle or to Spark's fetcher, and returns false if nothing is left. */
  private boolean advance() throws IOException, InterruptedException {
    if (requestsInFlight > 0) {
      current = accept(awaitOutcome());
      if (closed) {
        // The task has ended meanwhile, on another thread.
        current.close();
      }
      sendRequests();
    } else if (!plan.forSpark.isEmpty()) {
      current = startSparkFetcher();
    } else {
      return false;
    }
    return true;
  }

  private BlockStreams startSparkFetcher() {
    BlockStreams rest = SparkFetcher.start(read, plan.forSpark);
    plan.forSpark.clear();
    return rest;
  }

  private void sendRequests() throws InterruptedException {
    while (!nodesToAsk.isEmpty()
        && (requestsInFlight == 0 || hasRoomFor(read.settings().bundleBytes))) {
      read.context().killTaskIfInterrupted();
      Node node = nodesToAsk.remove();
      if (client.lacksBobbin(node)) {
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

  @SuppressWarnings("FutureReturnValueIgnored") // Success and failure both become an outcome.
  private void send(BundleRequest request) throws InterruptedException {
    requestsInFlight++;
    bytesInFlight += request.estimate();
    long sent = System.nanoTime();
    client
        .fetch(read.env().blockManager().blockStoreClient(), request)
        .whenComplete(
            (bundle, failure) -> {
              try {
                outcomes.add(new Outcome(request, millisSince(sent), bundle, failure));
              } catch (Error e) {
                callbackError = e;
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
      Error error = callbackError;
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
    boolean refused = bundle == null && client.lacksBobbin(request.node());
    int handled = bundle != null ? bundle.ranges().size() : refused ? 0 : request.ranges().size();
    Deque<Range> waiting = plan.waitingAt(request.node());
    for (int i = request.ranges().size() - 1; i >= handled; i--) {
      waiting.addFirst(request.ranges().get(i));
    }
    if (!waiting.isEmpty()) {
      nodesToAsk.add(request.node());
    }
    if (bundle != null) {
      count(bundle, outcome.millis());
      return new BundleDecoder(read, bundle);
    } else if (refused) {
      return NONE;
    }
    LOG.info(
        "Spark's reader takes over {} blocks from {}: {}",
        handled,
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
      if (outcome.bundle() != null) {
        outcome.bundle().bytes().release();
      }
    }
  }

  @Override
  public void close() throws IOException {
    closed = true;
    discardOutcomes();
    current.close();
  }
}
