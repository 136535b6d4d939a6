package dev.bobbin.service.internal.storage.foreign;

/**
 * Names a map output that an application wrote itself. It serves as a cache key, and builds its
 * paths only on demand.
 */
public interface ForeignOutput {
  ForeignFile data();

  ForeignFile index();
}
