package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.executor.internal.format.FrameWriter;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * Collects the records of a block while it is unrolled, and then becomes its entry without a copy.
 */
sealed interface ValuesHolder<T> {
  /** Takes the record in any case, and returns whether the reservation could grow to cover it. */
  boolean add(T value);

  /** Takes no more records, and returns whether all of them are covered. */
  boolean finish();

  /** Hands the records and the reservation over, less what was reserved ahead. */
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

    /**
     * {@code required} is for a value that is in use whether or not it is stored, and is never
     * encoded.
     */
    Deserialized(BlockFormat<T> format, Reservation memory, boolean required) {
      this.format = format;
      this.memory = memory;
      this.required = required;
    }

    /** Every record is measured: sampling would miss the one that is a thousand times larger. */
    @Override
    public boolean add(T value) {
      long bytes = estimator.measure(value);
      // UTF-8 takes up to twice the bytes of a string.
      if (!required && 2 * bytes > format.encoding().maxRecordBytes()) {
        // Refused now, as at every other level, and not when it has to leave memory.
        format.writer(format.encoding().frames(OutputStream.nullOutputStream())).accept(value);
      }
      page.add(value);
      largestRecord = Math.max(largestRecord, bytes);
      footprint += SizeEstimator.REFERENCE_BYTES + bytes;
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
