package dev.bobbin.spark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.client.ChunkReceivedCallback;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks nodes for bundles over Spark's own connections, which brings its authentication, encryption
 * and timeouts. It remembers, for all tasks of an executor, which nodes do not know the request.
 */
final class Nodes {
  private static final Logger LOG = LoggerFactory.getLogger(Nodes.class);

  /** Spark's service logs an error for each try, but a node may get Bobbin at any time. */
  private static final Duration RETRY_AFTER = Duration.ofMinutes(10);

  private final SparkInternals internals;
  private final Counters counters;
  private final Map<Node, Long> refusedAt = new ConcurrentHashMap<>();

  Nodes(SparkInternals internals, Counters counters) {
    this.internals = internals;
    this.counters = counters;
  }

  boolean lacksBobbin(Node node) {
    Long refused = refusedAt.get(node);
    return refused != null && System.nanoTime() - refused < RETRY_AFTER.toNanos();
  }

  /** Waits only to connect. The bundle has the first of the ranges, and perhaps more or all. */
  CompletableFuture<Bundle> fetch(BlockStoreClient spark, BundleRequest request)
      throws InterruptedException {
    CompletableFuture<Bundle> bundle = new CompletableFuture<>();
    counters.requests.inc();
    try {
      Node node = request.node();
      TransportClient connection =
          internals.connectionsOf(spark).createClient(node.host(), node.port(), true);
      connection.sendRpc(
          request.encode(internals.applicationOf(spark)),
          new AwaitedOffer(connection, request, bundle));
    } catch (IOException | RuntimeException e) {
      bundle.completeExceptionally(e);
    }
    return bundle;
  }

  private final class AwaitedOffer implements RpcResponseCallback {
    private final TransportClient connection;
    private final BundleRequest request;
    private final CompletableFuture<Bundle> bundle;

    AwaitedOffer(
        TransportClient connection, BundleRequest request, CompletableFuture<Bundle> bundle) {
      this.connection = connection;
      this.request = request;
      this.bundle = bundle;
    }

    /** Fetches even for a task that has ended, since the node keeps a stream until then. */
    @Override
    public void onSuccess(ByteBuffer answer) {
      try {
        BundleRequest.Offer offer = request.decode(answer);
        if (offer.lengths().isEmpty()) {
          throw new IOException("its first block is missing, or larger than the driver knows");
        }
        connection.fetchChunk(
            offer.stream(),
            0,
            new AwaitedBytes(
                request.ranges().subList(0, offer.lengths().size()), offer.lengths(), bundle));
      } catch (IOException | RuntimeException | Error e) {
        // Spark has forgotten this callback, so nothing else would end the wait.
        bundle.completeExceptionally(e);
      }
    }

    @Override
    public void onFailure(Throwable cause) {
      // Spark gives a server's refusal as this class, and any trouble on the way as another.
      if (cause.getClass() == RuntimeException.class
          && refusedAt.put(request.node(), System.nanoTime()) == null) {
        LOG.info(
            "{} refuses Bobbin's request, so Spark's reader is used for it: {}",
            request.node(),
            String.valueOf(cause.getMessage()).lines().findFirst().orElse(""));
      }
      bundle.completeExceptionally(cause);
    }
  }

  private record AwaitedBytes(
      List<Range> ranges, List<Integer> lengths, CompletableFuture<Bundle> bundle)
      implements ChunkReceivedCallback {
    @Override
    public void onSuccess(int chunk, ManagedBuffer bytes) {
      try {
        long expected = lengths.stream().mapToLong(Integer::longValue).sum();
        if (bytes.size() != expected) {
          onFailure(chunk, new IOException("Got " + bytes.size() + " bytes for " + expected));
        } else if (!bundle.complete(new Bundle(ranges, lengths, bytes.retain()))) {
          bytes.release();
        }
      } catch (RuntimeException | Error e) {
        bundle.completeExceptionally(e);
      }
    }

    @Override
    public void onFailure(int chunk, Throwable cause) {
      bundle.completeExceptionally(cause);
    }
  }
}
