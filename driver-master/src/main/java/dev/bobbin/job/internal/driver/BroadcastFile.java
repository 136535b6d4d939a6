package dev.bobbin.job.internal.driver;

import dev.bobbin.block.BlockId;
import dev.bobbin.codec.Codec;
import dev.bobbin.executor.internal.ContainerStorage;
import dev.bobbin.executor.internal.broadcast.Broadcasts;
import dev.bobbin.executor.internal.format.FrameReader;
import dev.bobbin.executor.internal.format.FrameWriter;
import dev.bobbin.executor.internal.format.Io;
import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;

/**
 * The recipe of a broadcast: its serialized value, as frames in a file of the driver's container.
 */
record BroadcastFile(ContainerStorage storage, int id, Path file, long bytes) {
  static <T> BroadcastFile write(ContainerStorage storage, int id, T value, Codec<T> codec) {
    Path folder = Io.call(() -> Files.createDirectories(storage.placement().localDirs().get(0)));
    Path file = folder.resolve(new BlockId.TempLocal(UUID.randomUUID()).name());
    try (OutputStream out = Files.newOutputStream(file)) {
      FrameWriter frames = storage.encoding().frames(out);
      Broadcasts.serialize(value, codec, frames);
      frames.flush();
      return new BroadcastFile(storage, id, file, frames.written());
    } catch (IOException | RuntimeException e) {
      Io.run(() -> Files.deleteIfExists(file));
      throw e instanceof RuntimeException unchecked ? unchecked : StatusException.of(e);
    }
  }

  void upload() {
    storage
        .broadcasts()
        .put(
            id,
            pieces ->
                Io.run(
                    () -> {
                      try (InputStream in = new FrameReader(Files.newInputStream(file))) {
                        if (in.transferTo(pieces) != bytes) {
                          throw StatusException.corrupt(file + " is cut short");
                        }
                      }
                    }));
  }

  void delete() {
    Io.run(() -> Files.deleteIfExists(file));
  }
}
