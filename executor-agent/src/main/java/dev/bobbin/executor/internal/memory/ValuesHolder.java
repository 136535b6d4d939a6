package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.executor.internal.format.FrameWriter;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Collects a block's records during unrolling, and then becomes its entry without a copy. */
sealed interface ValuesHolder<T> {
  /** Adds a record even without room, and returns whether the reservation covers it. */
  boolean add(T value);

  /** Ends the block, and returns whether the reservation covers all its records. */
  boolean finish();

  /** Returns an entry that takes over the records and the reservation, trimmed to their size. */
  MemoryEntry toEntry(StorageLevel level);

  /** Keeps the objects, in pages so that growing never copies much. */
  final class Deserialized<T> implements ValuesHolder<T> {
    private static final int PAGE_RECORDS = 4096;
    private static final int EMPTY_BYTES = 128;

    private final BlockFormat<T> format;
    private final Reservation memory;
    private final boolean required;
    private final SizeEstimator estimator = new SizeEstimator();
    private final List<List<T>> pages = new ArrayList<>();
    private ArrayList<T> page = new ArrayList<>();
    private long footprint = EMPTY_BYTES;
    private long largestRecord;

    /** A {@code required} value is in use even if it does not fit, and is never encoded. */
    Deserialized(BlockFormat<T> format, Reservation memory, boolean required) {
      this.format = format;
      this.memory = memory;
      this.required = required;
    }

    /** Measures every record, because sampling would miss a rare huge one. */
    @Override
    public boolean add(T value) {
      long bytes = estimator.measure(value);
      // UTF-8 takes up to twice the bytes of a string.
      if (!required && 2 * bytes > format.encoding().maxRecordBytes()) {
        // Encode it, so that an oversized record fails now, as at other levels, not at eviction.
        format.writer(format.encoding().frames(OutputStream.nullOutputStream())).accept(value);
      }
      page.add(value);
      largestRecord = Math.max(largestRecord, bytes);
      footprint += ObjectLayout.REFERENCE_BYTES + bytes;
      if (page.size() == PAGE_RECORDS) {
        endPage();
      }
      return cover();
    }

    @Override
    public boolean finish() {
      endPage();
      return cover();
    }

    @Override
    public MemoryEntry toEntry(StorageLevel level) {
      endPage();
      memory.shrinkTo(footprint);
      return new DeserializedMemoryEntry<>(level, memory, pages, format, largestRecord);
    }

    private boolean cover() {
      boolean covered = memory.cover(footprint);
      if (!covered && required) {
        memory.grow(footprint - memory.bytes());
      }
      return covered || required;
    }

    private void endPage() {
      if (!page.isEmpty()) {
        page.trimToSize();
        pages.add(page);
        page = new ArrayList<>();
      }
    }
  }

  /** Encodes each record at once, into the frames that the entry will keep. */
  final class Serialized<T> implements ValuesHolder<T> {
    private final BytesHolder bytes;
    private final FrameWriter frames;
    private final Consumer<T> writer;

    Serialized(BlockFormat<T> format, Reservation memory) {
      bytes = new BytesHolder(memory);
      frames = format.encoding().framesInMemory(bytes);
      writer = format.writer(frames);
    }

    @Override
    public boolean add(T value) {
      writer.accept(value);
      return bytes.fits(frames.bufferBytes());
    }

    @Override
    public boolean finish() {
      frames.flush();
      return bytes.fits(0);
    }

    @Override
    public MemoryEntry toEntry(StorageLevel level) {
      frames.flush();
      return bytes.toEntry(level);
    }
  }
}
