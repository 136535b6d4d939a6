package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.executor.internal.format.FrameWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * Collects the records of a block while it is unrolled, and then becomes its entry without a copy.
 */
sealed interface ValuesHolder<T> {

  void add(T value);

  /** Returns the memory that the records so far take. */
  long footprint();

  /** Takes no more records. The footprint is final after this. */
  void finish();

  MemoryEntry toEntry(StorageLevel level, Reservation memory);

  /** Keeps the objects, in pages so that growing never copies much. */
  final class Deserialized<T> implements ValuesHolder<T> {
    private static final int PAGE_RECORDS = 4096;
    private static final int EMPTY_BYTES = 128;

    private final BlockFormat<T> format;
    private final SizeEstimator estimator = new SizeEstimator();
    private final List<List<T>> pages = new ArrayList<>();
    private ArrayList<T> page = new ArrayList<>();
    private long footprint = EMPTY_BYTES;

    Deserialized(BlockFormat<T> format) {
      this.format = format;
    }

    /** Every record is measured: sampling would miss the one that is a thousand times larger. */
    @Override
    public void add(T value) {
      page.add(value);
      footprint += SizeEstimator.REFERENCE_BYTES + estimator.measure(value);
      if (page.size() == PAGE_RECORDS) {
        finish();
      }
    }

    @Override
    public long footprint() {
      return footprint;
    }

    @Override
    public void finish() {
      if (!page.isEmpty()) {
        page.trimToSize();
        pages.add(page);
        page = new ArrayList<>();
      }
    }

    @Override
    public MemoryEntry toEntry(StorageLevel level, Reservation memory) {
      return new DeserializedMemoryEntry<>(level, memory, pages, format);
    }
  }

  /** Encodes each record at once, into the frames that the entry will keep. */
  final class Serialized<T> implements ValuesHolder<T> {
    private final ChunkedByteBuffer.Builder bytes = new ChunkedByteBuffer.Builder();
    private final FrameWriter frames;
    private final Consumer<T> writer;
    private boolean finished;

    Serialized(BlockFormat<T> format) {
      frames = format.encoding().frames(bytes);
      writer = format.writer(frames);
    }

    @Override
    public void add(T value) {
      writer.accept(value);
    }

    @Override
    public long footprint() {
      return bytes.footprint() + (finished ? 0 : frames.bufferBytes());
    }

    @Override
    public void finish() {
      frames.flush();
      finished = true;
    }

    @Override
    public MemoryEntry toEntry(StorageLevel level, Reservation memory) {
      return new SerializedMemoryEntry(level, memory, bytes.build());
    }
  }
}
