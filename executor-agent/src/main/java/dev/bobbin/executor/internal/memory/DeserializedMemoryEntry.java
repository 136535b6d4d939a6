package dev.bobbin.executor.internal.memory;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.executor.internal.format.FrameWriter;
import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.executor.internal.io.LazyIterator;
import dev.bobbin.storage.Records;
import java.io.InputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A block held as objects, so reads need no decoding. It keeps its format for eviction. */
final class DeserializedMemoryEntry<T> extends MemoryEntry {
  private final List<List<T>> pages;
  private final BlockFormat<T> format;
  private final long largestRecord;

  DeserializedMemoryEntry(
      StorageLevel level,
      Reservation memory,
      List<List<T>> pages,
      BlockFormat<T> format,
      long largestRecord) {
    super(level, memory);
    this.largestRecord = largestRecord;
    this.pages = pages;
    this.format = format;
  }

  @Override
  @SuppressWarnings("unchecked") // A block is read with the codec that it was put with.
  <R> Records<R> values(BlockFormat<R> sameFormat, Runnable unpin) {
    return (Records<R>) LazyRecords.of(new Cursor(), unpin);
  }

  /** Allows for the largest record, encoded and as frames, in arrays with room to grow. */
  @Override
  long scratchBytes() {
    return 3 * Math.min(largestRecord, format.encoding().maxRecordBytes())
        + 2L * FrameWriter.MAX_BUFFER_BYTES;
  }

  @Override
  InputStream frames() {
    return format.encode(LazyRecords.of(new Cursor(), () -> {}));
  }

  private final class Cursor implements LazyIterator.Source<T> {
    private List<T> page = List.of();
    private int nextPage;
    private int index;

    @Override
    public @Nullable T produce() {
      if (index == page.size()) {
        if (nextPage == pages.size()) {
          return null;
        }
        page = pages.get(nextPage++);
        index = 0;
      }
      return page.get(index++);
    }
  }
}
