package dev.bobbin.executor.internal.shuffle;

/** Holds a few small records, so that the cache misses of looking them up can overlap. */
final class RecordBatch {
  static final int RECORDS = 32;
  private static final int MAX_RECORD_BYTES = 256;

  final int[] tags = new int[RECORDS];
  final int[] hashes = new int[RECORDS];
  private final int[] ends = new int[RECORDS];
  private final byte[] bytes = new byte[RECORDS * MAX_RECORD_BYTES];
  private final RawRecord view = new RawRecord();
  private int size;

  static boolean takes(RawRecord record) {
    return record.length() <= MAX_RECORD_BYTES;
  }

  int size() {
    return size;
  }

  void add(int tag, int hash, RawRecord record) {
    System.arraycopy(record.array, record.start, bytes, start(size), record.length());
    tags[size] = tag;
    hashes[size] = hash;
    ends[size] = start(size) + record.length();
    size++;
  }

  /** Returns a view of a record, which is valid until the next call. */
  RawRecord get(int index) {
    return view.wrap(bytes, start(index), ends[index]);
  }

  void clear() {
    size = 0;
  }

  private int start(int index) {
    return index == 0 ? 0 : ends[index - 1];
  }
}
