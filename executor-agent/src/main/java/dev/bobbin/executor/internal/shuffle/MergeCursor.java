package dev.bobbin.executor.internal.shuffle;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Merges sorted cursors by key, through a binary heap of their current records. */
final class MergeCursor implements RecordCursor {
  private final List<RecordCursor> inputs = new ArrayList<>();
  private final RecordCursor[] cursors;
  private final RawRecord[] heads;
  private int size;
  private boolean started;

  /** Opens the runs, whose files then last only as long as this cursor. */
  MergeCursor(List<SortedRun> runs) {
    cursors = new RecordCursor[runs.size()];
    heads = new RawRecord[runs.size()];
    try {
      for (SortedRun run : runs) {
        RecordCursor cursor = run.open();
        inputs.add(cursor);
        RawRecord head = cursor.next();
        if (head != null) {
          cursors[size] = cursor;
          heads[size++] = head;
        }
      }
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
    for (int i = size / 2 - 1; i >= 0; i--) {
      siftDown(i, cursors[i], heads[i]);
    }
  }

  @Override
  public @Nullable RawRecord next() {
    if (started && size > 0) {
      RawRecord head = cursors[0].next();
      if (head != null) {
        siftDown(0, cursors[0], head);
      } else if (--size > 0) {
        siftDown(0, cursors[size], heads[size]);
      }
    }
    started = true;
    return size > 0 ? heads[0] : null;
  }

  private void siftDown(int hole, RecordCursor cursor, RawRecord head) {
    for (int child; (child = 2 * hole + 1) < size; hole = child) {
      if (child + 1 < size && heads[child + 1].compareKey(heads[child]) < 0) {
        child++;
      }
      if (head.compareKey(heads[child]) <= 0) {
        break;
      }
      cursors[hole] = cursors[child];
      heads[hole] = heads[child];
    }
    cursors[hole] = cursor;
    heads[hole] = head;
  }

  @Override
  public void close() {
    inputs.forEach(RecordCursor::close);
  }
}
