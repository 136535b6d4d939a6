package dev.bobbin.executor.internal.broadcast;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageException;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.executor.internal.cache.BlockCache;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.executor.internal.format.ArrayDecoder;
import dev.bobbin.executor.internal.format.ArrayEncoder;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.executor.internal.memory.MemoryStore;
import dev.bobbin.executor.internal.memory.Reservation;
import dev.bobbin.executor.internal.memory.SizeEstimator;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.KeyLock;
import dev.bobbin.storage.Records;
import java.io.OutputStream;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Stores broadcast values in pieces, and keeps this container's one decoded copy of each. */
public final class Broadcasts {
  private final MemoryStore memory;
  private final BlockCache cache;
  private final NodeClient nodes;
  private final BlockReporter reporter;
  private final PieceFetcher fetcher;
  private final Encoding encoding;
  private final KeyLock<Integer> decoding = new KeyLock<>();

  /** A value that the store has evicted may still be in use, and must not be decoded again. */
  private final Map<Integer, WeakReference<Object>> inUse = new ConcurrentHashMap<>();

  public Broadcasts(
      MemoryStore memory,
      BlockCache cache,
      NodeClient nodes,
      BlockReporter reporter,
      PieceFetcher fetcher,
      Encoding encoding) {
    this.memory = memory;
    this.cache = cache;
    this.nodes = nodes;
    this.reporter = reporter;
    this.fetcher = fetcher;
    this.encoding = encoding;
  }

  /**
   * Writes what a value takes as objects, so that a reader can make room or refuse before it
   * decodes, and then the value.
   */
  public static <T> void serialize(T value, Codec<T> codec, OutputStream out) {
    ArrayEncoder encoder = new ArrayEncoder(out);
    encoder.writeLong(
        SizeEstimator.of(
            requireNonNull(value, "A broadcast value cannot be null"),
            codec.equals(Codecs.kryo()) || codec.equals(Codecs.kryo(value.getClass()))));
    codec.encode(value, encoder);
    encoder.flush();
  }

  /** Stores what {@code serialized} writes, and returns its size. On failure, no piece remains. */
  public long put(int id, Consumer<OutputStream> serialized) {
    PieceWriter pieces =
        new PieceWriter(
            encoding,
            (frames, number) ->
                cache.putFrames(
                    new BlockId.BroadcastPiece(id, number),
                    StorageLevel.MEMORY_AND_DISK_SER,
                    frames));
    try (Reservation buffer = memory.reserveForTask()) {
      buffer.grow(PieceWriter.PIECE_BYTES);
      serialized.accept(pieces);
      return pieces.finish();
    } catch (RuntimeException | Error e) {
      List<BlockId.BroadcastPiece> written =
          IntStream.rangeClosed(0, pieces.piece())
              .mapToObj(number -> new BlockId.BroadcastPiece(id, number))
              .toList();
      memory.remove(BlockGroup.broadcast(id)::contains);
      nodes.discard(nodes.ownNode(), written);
      written.forEach(piece -> reporter.notOnDisk(piece, nodes.ownNode()));
      reporter.flush();
      throw e;
    }
  }

  /** A value, which stays in the store until this is closed. */
  public record Pinned<T>(T value, Records<T> pin) implements AutoCloseable {
    @Override
    public void close() {
      pin.close();
    }
  }

  public <T> Pinned<T> get(int id, Codec<T> codec) {
    BlockId block = new BlockId.BroadcastValue(id);
    BlockFormat<T> format = new BlockFormat.Values<>(codec, encoding);
    Records<T> one =
        memory
            .getValues(block, format)
            .orElseGet(
                () ->
                    decoding.withLock(
                        id,
                        () ->
                            memory
                                .getValues(block, format)
                                .orElseGet(
                                    () ->
                                        memory
                                            .putIteratorAsValues(
                                                block,
                                                StorageLevel.MEMORY_ONLY,
                                                format,
                                                List.of(decode(id, codec)).iterator())
                                            .records())));
    return new Pinned<>(one.next(), one);
  }

  /** Forgets a value whose blocks are being removed. */
  public void forget(int id) {
    inUse.remove(id);
  }

  private <T> T decode(int id, Codec<T> codec) {
    WeakReference<Object> known = inUse.get(id);
    @SuppressWarnings("unchecked") // A broadcast is read with the codec that it was put with.
    T value = known == null ? null : (T) known.get();
    if (value == null) {
      try (Reservation buffer = memory.reserveForTask();
          PieceReader pieces =
              new PieceReader(number -> fetcher.open(new BlockId.BroadcastPiece(id, number)))) {
        buffer.grow(PieceWriter.PIECE_BYTES);
        ArrayDecoder decoder = new ArrayDecoder(pieces);
        buffer.grow(withinLimit(id, decoder.readLong()));
        value = decoder.decodeAll(codec);
      } catch (OutOfMemoryError e) {
        // Only its codec knows that a value is far larger once decoded. What was decoded so far is
        // garbage now.
        throw tooLarge("Broadcast " + id + " does not fit in the heap once decoded", e);
      }
      inUse.put(id, new WeakReference<>(value));
    }
    return value;
  }

  private long withinLimit(int id, long bytes) {
    if (bytes > memory.budget().maxBroadcastBytes()) {
      throw tooLarge(
          "Broadcast %d takes %,d bytes as objects, counting all that it refers to"
              .formatted(id, bytes),
          null);
    }
    return bytes;
  }

  private StorageException tooLarge(String problem, @Nullable Throwable cause) {
    return new StorageException(
        "%s, and the limit is %,d bytes. Raise --executor-memory, or shuffle the data instead."
            .formatted(problem, memory.budget().maxBroadcastBytes()),
        cause);
  }
}
