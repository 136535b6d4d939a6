package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageException;
import dev.bobbin.executor.internal.format.FrameReader;
import dev.bobbin.executor.internal.format.FrameWriter;
import dev.bobbin.executor.internal.memory.Reservation;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.FormatTag;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Sorted records in a {@code temp_local} file of this container: a format tag, then frames. Only
 * its writer reads it, so the count that catches a file cut short is kept in memory.
 */
final class SortedRun {
  private static final FormatTag TAG = new FormatTag("a Bobbin spill", 0x424f4252, 1);

  private final Path file;
  private long records;

  /** Writes all the cursor's records, and closes it. */
  SortedRun(ShuffleContext context, RecordCursor sorted) {
    List<Path> dirs = context.localDirs();
    Path dir = dirs.get(ThreadLocalRandom.current().nextInt(dirs.size()));
    file = dir.resolve(new BlockId.TempLocal(UUID.randomUUID()).name());
    try (sorted;
        Reservation buffers = context.memory().reserveForTask();
        OutputStream out =
            Files.newOutputStream(Files.createDirectories(dir).resolve(file.getFileName()))) {
      buffers.grow(FrameWriter.MAX_BUFFER_BYTES);
      out.write(TAG.write(ByteBuffer.allocate(FormatTag.BYTES)).array());
      FrameWriter frames = context.encoding().frames(out);
      for (RawRecord record; (record = sorted.next()) != null; records++) {
        frames.writeRecord(record.array, record.start, record.end);
      }
      frames.flush();
    } catch (IOException e) {
      delete();
      throw new StorageException("Cannot write " + file + ": " + e.getMessage(), e);
    } catch (RuntimeException | Error e) {
      delete();
      throw e;
    }
  }

  /** Reads the records back, once. The file is unlinked now, and freed when the cursor closes. */
  RecordCursor open() {
    InputStream in = Io.call(() -> Files.newInputStream(file));
    delete();
    FrameReader frames = new FrameReader(in);
    RawRecord record = new RawRecord();
    return new RecordCursor() {
      private long read;

      @Override
      public @Nullable RawRecord next() {
        if (read == 0) {
          TAG.check(ByteBuffer.wrap(Io.call(() -> in.readNBytes(FormatTag.BYTES))), file);
        }
        if (frames.nextRecord()) {
          read++;
          return record.wrap(frames.record(), frames.recordStart(), frames.recordEnd());
        } else if (read != records) {
          throw StatusException.corrupt(file + " has " + read + " of its " + records + " records");
        }
        return null;
      }

      @Override
      public void close() {
        frames.close();
      }
    };
  }

  void delete() {
    Io.run(() -> Files.deleteIfExists(file));
  }
}
