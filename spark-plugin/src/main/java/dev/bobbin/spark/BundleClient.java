package dev.bobbin.spark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.client.ChunkReceivedCallback;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Requests bundles over Spark's own connections, and so with Spark's authentication, encryption and
 * timeouts. It remembers, for all tasks of an executor, which nodes refuse the request.
 */
final class BundleClient {
  private static final Logger LOG = LoggerFactory.getLogger(BundleClient.class);

  /** How long a refusal is remembered. Spark's service logs each, but a node may be upgraded. */
  private static final Duration RETRY_AFTER = Duration.ofMinutes(10);

  private final SparkInternals internals;
  private final Counters counters;
  private final LongSupplier nanoClock;
  private final Map<Node, Long> refusedAt = new ConcurrentHashMap<>();

  BundleClient(SparkInternals internals, Counters counters, LongSupplier nanoClock) {
    this.internals = internals;
    this.counters = counters;
    this.nanoClock = nanoClock;
  }

  boolean lacksBobbin(Node node) {
    Long refused = refusedAt.get(node);
    return refused != null && nanoClock.getAsLong() - refused < RETRY_AFTER.toNanos();
  }

  /** Requests a bundle, blocking only to connect. It may hold just the first of the ranges. */
  CompletableFuture<Bundle> fetch(BlockStoreClient spark, BundleRequest request)
      throws InterruptedException {
    CompletableFuture<Bundle> bundle = new CompletableFuture<>();
    counters.requests.inc();
    try {
      Node node = request.node();
      TransportClient connection =
          internals.connectionsOf(spark).createClient(node.host(), node.port(), true);
      connection.sendRpc(
          request.encode(internals.applicationOf(spark)), onResponse(connection, request, bundle));
    } catch (IOException | RuntimeException e) {
      bundle.completeExceptionally(e);
    }
    return bundle;
  }

  private RpcResponseCallback onResponse(
      TransportClient connection, BundleRequest request, CompletableFuture<Bundle> bundle) {
    return new RpcResponseCallback() {
      /** Fetches the chunk even for an ended task, since the node keeps the stream until then. */
      @Override
      public void onSuccess(ByteBuffer answer) {
        try {
          BundleRequest.Response response = request.decode(answer);
          if (response.lengths().isEmpty()) {
            throw new IOException("its first block is missing, or larger than the driver knows");
          }
          connection.fetchChunk(response.stream(), 0, new ChunkCallback(response, bundle));
        } catch (IOException | RuntimeException | Error e) {
          // Spark has already removed this callback, so nothing else would end the task's wait.
          bundle.completeExceptionally(e);
        }
      }

      @Override
      public void onFailure(Throwable cause) {
        // A refusal arrives as a plain RuntimeException, and a network error as another class.
        if (cause.getClass() == RuntimeException.class
            && refusedAt.put(request.node(), nanoClock.getAsLong()) == null) {
          LOG.info(
              "{} refuses Bobbin's request, so Spark's reader is used for it: {}",
              request.node(),
              String.valueOf(cause.getMessage()).lines().findFirst().orElse(""));
        }
        bundle.completeExceptionally(cause);
      }
    };
  }

  private record ChunkCallback(BundleRequest.Response response, CompletableFuture<Bundle> bundle)
      implements ChunkReceivedCallback {
    @Override
    public void onSuccess(int chunk, ManagedBuffer bytes) {
      try {
        List<Integer> lengths = response.lengths();
        long expected = lengths.stream().mapToLong(Integer::longValue).sum();
        if (bytes.size() != expected) {
          onFailure(chunk, new IOException("Got " + bytes.size() + " bytes for " + expected));
        } else if (!bundle.complete(new Bundle(response.ranges(), lengths, bytes.retain()))) {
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
