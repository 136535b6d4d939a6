package dev.bobbin.spark.internal.read;

import dev.bobbin.spark.internal.Connections;
import dev.bobbin.spark.internal.Message;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.client.ChunkReceivedCallback;
import org.apache.spark.network.client.TransportClient;

/**
 * One exchange of Bobbin's own request. The node answers with the lengths of the first ranges, and
 * then sends their bytes as one chunk.
 */
final class BundleFetch implements ChunkReceivedCallback {
  private static final int LENGTHS = 67;

  private final ReadContext read;
  private final Request request;
  private final TransportClient connection;
  private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
  private volatile long[] lengths = {};

  BundleFetch(ReadContext read, Request request, TransportClient connection) {
    this.read = read;
    this.request = request;
    this.connection = connection;
  }

  /** Sends the request. {@code merged} is told whether the node has merged most of these maps. */
  @SuppressWarnings("FutureReturnValueIgnored") // Success and failure both become the outcome.
  CompletableFuture<Outcome> start(Connections connections, Consumer<Boolean> merged) {
    connections
        .send(connection, Connections.Call.FETCH_BUNDLE, this::encode)
        .whenComplete(
            (answer, failure) -> {
              try {
                if (failure != null) {
                  onFailure(0, failure);
                } else {
                  fetchChunk(answer, merged);
                }
              } catch (IOException | RuntimeException | Error e) {
                onFailure(0, e);
              }
            });
    return outcome;
  }

  private void encode(Message out) {
    ReadSettings settings = read.settings();
    // Estimates can be far too low, so the node enforces a limit.
    int maxBytes = (int) Math.min(2L * settings.bundleBytes, settings.maxFetchToMemory);
    List<List<Range>> runs = Range.byWriter(request.ranges());
    out.putInt(read.shuffle()).putInt(maxBytes).putInt(runs.size());
    for (List<Range> run : runs) {
      out.putString(run.get(0).writer().executorId());
      out.putInt(run.size());
      for (Range range : run) {
        out.putLong(range.map()).putInt(range.start()).putInt(range.end());
      }
    }
  }

  /** Fetches the chunk even for an ended task, since the node keeps the stream until then. */
  private void fetchChunk(ByteBuffer answer, Consumer<Boolean> merged) throws IOException {
    int kind = answer.get();
    long stream = answer.getLong();
    int count = answer.getInt();
    if (kind != LENGTHS || count > request.ranges().size()) {
      throw new IOException(request.source().node + " gave an answer that does not fit");
    }
    if (count == 0) {
      outcome.complete(new Outcome(request, List.of(), request.ranges(), null));
      return;
    }
    long[] found = new long[count];
    Arrays.setAll(found, range -> answer.getInt());
    lengths = found;
    // The answer of a node that cannot merge ends here.
    boolean merges = answer.hasRemaining();
    merged.accept(merges && answer.getInt() > count / 2);
    read.counters().mergedBlocks.inc(merges ? answer.getInt() : 0);
    connection.fetchChunk(stream, 0, this);
  }

  @Override
  public void onSuccess(int chunk, ManagedBuffer bytes) {
    try {
      long expected = Arrays.stream(lengths).sum();
      if (bytes.size() != expected) {
        throw new IOException("Got " + bytes.size() + " bytes for " + expected);
      }
      List<Range> ranges = request.ranges();
      Bundle bundle = new Bundle(ranges.subList(0, lengths.length), lengths, bytes, null);
      Outcome result =
          new Outcome(
              request, List.of(bundle), ranges.subList(lengths.length, ranges.size()), null);
      bytes.retain();
      if (!outcome.complete(result)) {
        result.release();
      }
    } catch (IOException | RuntimeException | Error e) {
      // Spark has already removed this callback, so nothing else would end the task's wait.
      onFailure(chunk, e);
    }
  }

  @Override
  public void onFailure(int chunk, Throwable cause) {
    outcome.complete(Outcome.failed(request, cause));
  }
}
