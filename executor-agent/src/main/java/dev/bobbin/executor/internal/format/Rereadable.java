package dev.bobbin.executor.internal.format;

/** A remote source of frames that can be read again, to tell wire damage from disk damage. */
public interface Rereadable {
  /** Rewinds by this many bytes, so that the next read fetches them again. */
  void reread(int bytes);

  /** Called when a frame that first arrived damaged has arrived intact. */
  void repaired();
}
