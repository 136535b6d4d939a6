package dev.bobbin.spark.internal.read;

import static java.util.Objects.requireNonNull;

import dev.bobbin.spark.internal.Connections;
import dev.bobbin.spark.internal.Counters;
import dev.bobbin.spark.internal.Node;
import dev.bobbin.spark.internal.Refusals;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.apache.spark.network.client.TransportClient;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends an executor's requests, and remembers which nodes lack Bobbin and which have merged. */
final class FetchClient {
  private static final Logger LOG = LoggerFactory.getLogger(FetchClient.class);

  private record ShuffleAt(Node node, int shuffle) {}

  private final Connections connections;
  private final Counters counters;
  private final Refusals refusals;
  private final Set<ShuffleAt> merged = ConcurrentHashMap.newKeySet();

  FetchClient(Connections connections, Counters counters, LongSupplier nanoClock) {
    this.connections = connections;
    this.counters = counters;
    refusals = new Refusals(nanoClock);
  }

  boolean takesBundles(ReadContext read, Node node) {
    return read.isService(node) && !refusals.contains(node);
  }

  void refusedBundle(Node node, Throwable refusal) {
    if (refusals.add(node)) {
      LOG.info(
          "{} refuses Bobbin's request, so its blocks are fetched one by one: {}",
          node,
          String.valueOf(refusal.getMessage()).lines().findFirst().orElse(""));
    }
  }

  /** Returns whether most maps in the node's latest bundle of this shuffle had been merged. */
  boolean hasMerged(Node node, int shuffle) {
    return merged.contains(new ShuffleAt(node, shuffle));
  }

  void forget(int shuffle) {
    merged.removeIf(known -> known.shuffle() == shuffle);
  }

  /** Sends a request. A failure is an outcome too. */
  CompletableFuture<Outcome> fetch(ReadContext read, Request request) {
    counters.requests.inc();
    return connections
        .open(request.source().node)
        .thenCompose(connection -> send(read, request, connection))
        .exceptionally(failure -> Outcome.failed(request, requireNonNull(failure.getCause())));
  }

  private CompletableFuture<Outcome> send(
      ReadContext read, Request request, TransportClient connection) {
    if (request.kind() != Request.Kind.BUNDLE) {
      return new BlockFetch(read, request).start(connections, connection);
    }
    ShuffleAt place = new ShuffleAt(request.source().node, read.shuffle());
    return new BundleFetch(read, request, connection)
        .start(
            connections,
            mostlyMerged -> {
              if (mostlyMerged) {
                merged.add(place);
              } else {
                merged.remove(place);
              }
            });
  }
}
