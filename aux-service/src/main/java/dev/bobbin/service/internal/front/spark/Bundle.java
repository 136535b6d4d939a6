package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Batch;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.service.internal.front.RangeReply;
import dev.bobbin.service.internal.front.spark.wire.Message;
import dev.bobbin.service.internal.storage.cache.FileRange;
import dev.bobbin.service.internal.storage.foreign.ForeignFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * A fetch by Bobbin's plugin: one chunk that holds many ranges end to end. A frame starts with its
 * length, so all ranges are looked up first, and the client is told how long each is.
 *
 * <p>The bundle ends before a range that is empty, cannot be read or passes the client's limit. The
 * client asks again from there, and learns of a failure through an ordinary fetch.
 */
final class Bundle implements Chunks, Reply.Source {
  private static final int LENGTHS = 67;

  /** A part's memory: its name, its extent, and what the extent retains of an evicted file. */
  private static final int PART_BYTES = 208;

  private record Part(SparkMapOutput output, ForeignFiles.Extent extent) {}

  private final SparkApplication application;
  private final BundleRequest request;
  private final Queue<Part> parts = new ArrayDeque<>();
  private int found;
  private long bytes;
  private @Nullable FileRange sending;

  private Bundle(SparkApplication application, BundleRequest request) {
    this.application = application;
    this.request = request;
  }

  /** Starts a bundle, or returns null while the server is at its limit of streams. */
  static @Nullable RpcWork start(
      SparkApplication application, BundleRequest request, int requestBytes, Streams streams) {
    Bundle bundle = new Bundle(application, request);
    Streams.Stream stream =
        streams.open(application.id(), bundle, requestBytes + request.size * PART_BYTES);
    return stream == null
        ? null
        : () -> bundle.lookUpNext() ? null : bundle.lengths(stream.issueId());
  }

  /** Adds the next range, and returns false if the bundle ends before it. */
  private boolean lookUpNext() {
    if (found == request.size) {
      return false;
    }
    BundleRequest.Range range = request.next();
    try {
      SparkMapOutput output =
          new SparkMapOutput(application.executor(range.executor()), request.shuffle, range.map());
      ForeignFiles.Extent extent = application.files.locate(output, range.start(), range.end());
      if (extent.length() == 0 || extent.length() > request.maxBytes - bytes) {
        return false;
      }
      parts.add(new Part(output, extent));
      found++;
      bytes += extent.length();
      return true;
    } catch (IOException | UncheckedIOException | StatusException leftToAnOrdinaryFetch) {
      return false;
    }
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

  @Override
  public Chunk next() {
    return new Chunk(bytes, this);
  }

  /** A file that changed since its look-up closes the connection: the frame has already begun. */
  @Override
  public boolean fill(Batch batch) throws IOException {
    if (sending == null) {
      Part part = parts.remove();
      sending = application.files.reopen(part.output(), part.extent());
      batch.countBlock();
    }
    if (!RangeReply.send(sending, batch)) {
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
}
