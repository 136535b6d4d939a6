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
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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

  /** The decoded values. One that was evicted may still be in use, and is not decoded again. */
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

  /** Writes a value's size as objects, so a reader can make room or refuse, and then the value. */
  public static <T> void serialize(T value, Codec<T> codec, OutputStream out) {
    ArrayEncoder encoder = new ArrayEncoder(out);
    requireNonNull(value, "A broadcast value cannot be null");
    boolean keepsSharing =
        codec.equals(Codecs.kryo()) || codec.equals(Codecs.kryo(value.getClass()));
    encoder.writeLong(SizeEstimator.of(value, keepsSharing));
    codec.encode(value, encoder);
    encoder.flush();
  }

  /** Stores what {@code serialized} writes, and returns its size. On failure, no piece remains. */
  public long put(int id, Consumer<OutputStream> serialized) {
    StorageLevel level = StorageLevel.MEMORY_AND_DISK_SER;
    PieceWriter pieces =
        new PieceWriter(id, encoding, (piece, frames) -> cache.putFrames(piece, level, frames));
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
    BlockId.BroadcastValue block = new BlockId.BroadcastValue(id);
    BlockFormat.Values<T> format = new BlockFormat.Values<>(codec, encoding);
    Records<T> one = memory.getValues(block, format).orElseGet(() -> load(block, format));
    return new Pinned<>(one.next(), one);
  }

  /** Drops the reference to a value whose blocks are being removed. */
  public void invalidate(int id) {
    inUse.remove(id);
  }

  /** Decodes and stores a value, unless another thread has done so meanwhile. */
  private <T> Records<T> load(BlockId.BroadcastValue block, BlockFormat.Values<T> format) {
    try (KeyLock.Held lock = decoding.lock(block.broadcast())) {
      Optional<Records<T>> stored = memory.getValues(block, format);
      if (stored.isPresent()) {
        return stored.get();
      }
      Iterator<T> value = List.of(decode(block.broadcast(), format.codec())).iterator();
      return memory.putIteratorAsValues(block, StorageLevel.MEMORY_ONLY, format, value).records();
    }
  }

  private <T> T decode(int id, Codec<T> codec) {
    WeakReference<Object> known = inUse.get(id);
    @SuppressWarnings("unchecked") // A broadcast is read with the codec that it was put with.
    T value = known == null ? null : (T) known.get();
    if (value == null) {
      try (Reservation buffer = memory.reserveForTask();
          PieceReader pieces = new PieceReader(id, fetcher::open)) {
        buffer.grow(PieceWriter.PIECE_BYTES);
        ArrayDecoder decoder = new ArrayDecoder(pieces);
        long bytes = decoder.readLong();
        if (bytes > memory.budget().maxBroadcastBytes()) {
          String problem =
              "Broadcast %d takes %,d bytes as objects, counting all that it refers to";
          throw tooLarge(problem.formatted(id, bytes), null);
        }
        buffer.grow(bytes);
        value = decoder.decodeAll(codec);
      } catch (OutOfMemoryError e) {
        // A codec may decode to far more than was estimated. The partial value is garbage now.
        throw tooLarge("Broadcast " + id + " does not fit in the heap once decoded", e);
      }
      inUse.put(id, new WeakReference<>(value));
    }
    return value;
  }

  private StorageException tooLarge(String problem, @Nullable Throwable cause) {
    return new StorageException(
        "%s, and the limit is %,d bytes. Raise --executor-memory, or shuffle the data instead."
            .formatted(problem, memory.budget().maxBroadcastBytes()),
        cause);
  }
}
