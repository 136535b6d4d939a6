package dev.bobbin.executor.internal.broadcast;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.bobbin.block.BlockId;
import dev.bobbin.codec.Codec;
import dev.bobbin.executor.internal.cluster.BlockReporter;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.executor.internal.memory.ChunkedByteBuffer;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;

/**
 * Keeps a driver's broadcasts as files of its own container, so that it needs no service on its
 * node. The driver serves the pieces itself, and executors copy them to their nodes.
 */
public final class PieceFiles {
  private final List<Path> localDirs;
  private final Encoding encoding;
  private final BlockReporter reporter;
  private final Counters counters;
  private final Map<Integer, List<Path>> piecesById = new ConcurrentHashMap<>();

  public PieceFiles(
      List<Path> localDirs, Encoding encoding, BlockReporter reporter, Counters counters) {
    this.counters = counters;
    this.localDirs = localDirs;
    this.encoding = encoding;
    this.reporter = reporter;
  }

  /** As {@link #write}, and adds the size to the job's report. It is for the user's values. */
  public <T> void writeCounted(int id, T value, Codec<T> codec) {
    counters.add(Counter.BROADCAST_BYTES, write(id, value, codec));
  }

  /** Writes a value's pieces, and returns its size. On failure, no piece remains. */
  public <T> long write(int id, T value, Codec<T> codec) {
    Path folder = Io.call(() -> Files.createDirectories(localDirs.get(0)));
    List<Path> files = new ArrayList<>();
    BiConsumer<BlockId, ChunkedByteBuffer> toFile =
        (piece, frames) -> {
          Path file = folder.resolve(piece.name());
          files.add(file);
          Io.run(() -> Files.copy(frames.open(), file));
        };
    PieceWriter pieces = new PieceWriter(id, encoding, toFile);
    try {
      Broadcasts.serialize(value, codec, pieces);
      long bytes = pieces.finish();
      piecesById.put(id, files);
      return bytes;
    } catch (RuntimeException | Error e) {
      deleteAll(files);
      throw e;
    }
  }

  /** Tells the master that this container serves a broadcast's pieces. */
  public void publish(int id) {
    List<Path> files = requireNonNull(piecesById.get(id));
    for (int number = 0; number < files.size(); number++) {
      Path file = files.get(number);
      reporter.inMemory(new BlockId.BroadcastPiece(id, number), Io.call(() -> Files.size(file)));
    }
    reporter.flush();
  }

  /** Returns a block's frames, if it is a piece that was written here. */
  public Optional<InputStream> open(BlockId block) {
    if (!(block instanceof BlockId.BroadcastPiece piece)) {
      return Optional.empty();
    }
    List<Path> files = piecesById.getOrDefault(piece.broadcast(), List.of());
    if (piece.piece() >= files.size()) {
      return Optional.empty();
    }
    try {
      return Optional.of(Files.newInputStream(files.get(piece.piece())));
    } catch (NoSuchFileException missing) {
      return Optional.empty();
    } catch (IOException e) {
      throw StatusException.of(e);
    }
  }

  /** Deletes a broadcast's pieces, if it has any. */
  public void delete(int id) {
    deleteAll(requireNonNullElse(piecesById.remove(id), List.of()));
  }

  private static void deleteAll(List<Path> files) {
    files.forEach(file -> Io.run(() -> Files.deleteIfExists(file)));
  }
}
