package dev.bobbin.service.internal.disk;

/**
 * Names a map's output whose files may be deleted, but never replaced with other bytes. It serves
 * as a key, and makes its paths only when asked.
 */
public interface FinalOutput {
  ForeignFile data();

  ForeignFile index();
}
