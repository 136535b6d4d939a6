package dev.bobbin.service.internal.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.service.internal.disk.FileRange;
import dev.bobbin.service.internal.disk.ForeignFiles;
import dev.bobbin.service.internal.spark.wire.Message;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The plugin's fetch: one chunk that holds many ranges end to end. A frame starts with its length,
 * so all are looked up first, and the client is told how long each is.
 *
 * <p>It ends before a range that is empty, cannot be read or passes the client's limit. The client
 * asks again from there, and learns of a failure through a stock fetch.
 */
final class Bundle implements Chunks {
  private static final int LENGTHS = 67;

  /** A part, its name and extent, and what that keeps of a file that the cache has let go. */
  private static final int PART_BYTES = 208;

  private record Part(MapOutput output, ForeignFiles.Extent extent) {}

  private final SparkApplication application;
  private final BundleRequest request;
  private final Queue<Part> parts = new ArrayDeque<>();
  private int found;
  private long bytes;

  private Bundle(SparkApplication application, BundleRequest request) {
    this.application = application;
    this.request = request;
  }

  /** Returns null while the server is at its bound of streams. */
  static @Nullable RpcWork start(
      SparkApplication application, BundleRequest request, int requestBytes, Streams streams) {
    Bundle bundle = new Bundle(application, request);
    Streams.Stream stream =
        streams.open(application.id(), bundle, requestBytes + request.size * PART_BYTES);
    return stream == null
        ? null
        : () -> bundle.lookUpNext() ? null : bundle.lengths(stream.handOut());
  }

  /** Returns whether the bundle has grown. */
  private boolean lookUpNext() {
    if (found == request.size) {
      return false;
    }
    Part part;
    try {
      part = lookUp(request.next());
    } catch (IOException | UncheckedIOException | StatusException leftToAStockFetch) {
      return false;
    }
    long length = part.extent().length();
    if (length == 0 || length > request.maxBytes - bytes) {
      return false;
    }
    parts.add(part);
    found++;
    bytes += length;
    return true;
  }

  private Part lookUp(BundleRequest.Range range) throws IOException {
    MapOutput output =
        new MapOutput(application.executor(range.executor()), request.shuffle, range.map());
    return new Part(output, application.files.locate(output, range.start(), range.end()));
  }

  private Message lengths(long stream) {
    Message answer = new Message().putByte(LENGTHS).putLong(stream).putInt(found);
    parts.forEach(part -> answer.putInt((int) part.extent().length()));
    return answer;
  }

  @Override
  public int count() {
    return found == 0 ? 0 : 1;
  }

  /** A file that has changed since the look-up ends the connection, as the frame has begun. */
  @Override
  public Chunk next() {
    return new Chunk(
        bytes,
        new Reply.Source() {
          private @Nullable FileRange sending;

          @Override
          public boolean fill(Batch batch) throws IOException {
            if (sending == null) {
              Part part = parts.remove();
              sending = application.files.reopen(part.output(), part.extent());
              batch.countBlock();
            }
            if (!sending.fill(batch)) {
              close();
            }
            return sending != null || !parts.isEmpty();
          }

          @Override
          public void close() {
            if (sending != null) {
              sending.close();
              sending = null;
            }
          }
        });
  }
}
