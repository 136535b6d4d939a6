package dev.bobbin.executor.internal.format;

/**
 * Frames from another machine's disk. Reading one again tells damage on the wire from damage on the
 * disk.
 */
public interface Rereadable {
  /** Goes back over the last bytes that were read, and fetches them anew. */
  void reread(int bytes);

  /** Hears that a frame which was damaged has now arrived whole. */
  void repaired();
}
