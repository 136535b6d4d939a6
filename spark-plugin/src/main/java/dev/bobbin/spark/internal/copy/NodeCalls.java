package dev.bobbin.spark.internal.copy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.spark.internal.Connections;
import dev.bobbin.spark.internal.CopyLocations;
import dev.bobbin.spark.internal.Message;
import dev.bobbin.spark.internal.Node;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;

/** The calls that ask a node about its drain, and have it copy map outputs to another. */
public record NodeCalls(Connections connections, CopyLocations locations) {
  private static final Duration DESCRIBE_TIMEOUT = Duration.ofSeconds(5);

  /** Covers a wait in the node's queue, its turn, and its own waits for the target. */
  private static final Duration COPY_TIMEOUT = Duration.ofMinutes(2);

  /** A copy that has begun is resumed this often after failures that may pass. */
  private static final int MAX_RETRIES = 15;

  private static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

  /** A node's answer, with the port at which it takes copies, and the store behind that. */
  record Description(Node node, boolean draining, int copyPort, long store) {}

  /** What only a draining node has, and why that does not move, or else an empty text. */
  record Report(long blocks, long bytes, String obstacle) {
    Report plus(Report other) {
      return new Report(
          blocks + other.blocks,
          bytes + other.bytes,
          obstacle.isEmpty() ? other.obstacle : obstacle);
    }
  }

  /** A map's output in the folders of an executor, which may be made up. */
  record Output(String executor, long map) {}

  /** The first five are in the order of their numbers in a node's answer. */
  enum Failure {
    NONE,
    ORIGINAL_LOST,
    ORIGINAL_UNREADABLE,
    TARGET_REFUSED,
    TARGET_UNAVAILABLE,
    SOURCE;

    private static final List<Failure> ALL = List.of(values());
  }

  /** How many of the outputs, from the first on, have been copied, and what stopped the next. */
  record Result(int copied, Failure failure, String reason) {}

  CompletableFuture<Description> describe(Node node) {
    return describe(node, fields -> {});
  }

  CompletableFuture<Description> describe(Node node, Report report) {
    return describe(
        node,
        fields ->
            fields.putLong(report.blocks()).putLong(report.bytes()).putString(report.obstacle()));
  }

  private CompletableFuture<Description> describe(Node node, Consumer<Message> fields) {
    return call(node, Connections.Call.DESCRIBE_NODE, fields, DESCRIBE_TIMEOUT)
        .thenApply(
            answer ->
                new Description(node, answer.getInt() != 0, answer.getInt(), answer.getLong()));
  }

  /** Copies up to 256 outputs, in as many calls as that takes. */
  Result copy(Node source, Description target, int shuffle, List<Output> outputs)
      throws InterruptedException {
    int copied = 0;
    long offset = 0;
    for (int retries = 0; copied < outputs.size(); ) {
      Failure failure;
      String reason;
      try {
        ByteBuffer answer =
            copyOnce(source, target, shuffle, outputs.subList(copied, outputs.size()), offset)
                .get();
        int sent = answer.getInt();
        long reached = answer.getLong();
        retries = sent > 0 || reached > offset ? 0 : retries;
        copied += sent;
        offset = reached;
        failure = Failure.ALL.get(answer.getInt());
        reason = UTF_8.decode(answer.position(answer.position() + Integer.BYTES)).toString();
      } catch (ExecutionException e) {
        failure = Failure.SOURCE;
        reason = String.valueOf(e.getCause());
      }
      if (failure != Failure.NONE) {
        boolean mayPass = failure == Failure.SOURCE || failure == Failure.TARGET_UNAVAILABLE;
        if (!mayPass || offset == 0 || ++retries > MAX_RETRIES) {
          return new Result(copied, failure, reason);
        }
        Thread.sleep(RETRY_PAUSE.toMillis());
      }
    }
    return new Result(copied, Failure.NONE, "");
  }

  private CompletableFuture<ByteBuffer> copyOnce(
      Node source, Description target, int shuffle, List<Output> outputs, long offset) {
    Consumer<Message> request =
        fields -> {
          fields.putInt(locations.run()).putInt(shuffle);
          fields.putString(target.node().host()).putInt(target.copyPort()).putLong(target.store());
          fields.putLong(offset).putInt(outputs.size());
          outputs.forEach(output -> fields.putString(output.executor()).putLong(output.map()));
        };
    return call(source, Connections.Call.COPY_OUTPUTS, request, COPY_TIMEOUT);
  }

  CompletableFuture<ByteBuffer> remove(Node node, int shuffle) {
    return call(
        node, Connections.Call.SHUFFLE_REMOVED, fields -> fields.putInt(shuffle), COPY_TIMEOUT);
  }

  private CompletableFuture<ByteBuffer> call(
      Node node, Connections.Call call, Consumer<Message> fields, Duration timeout) {
    return connections
        .open(node)
        .thenCompose(connection -> connections.send(connection, call, fields))
        .orTimeout(timeout.toMillis(), MILLISECONDS);
  }
}
