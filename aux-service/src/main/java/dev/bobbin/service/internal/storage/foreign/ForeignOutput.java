package dev.bobbin.service.internal.storage.foreign;

/** Names an output that an application wrote. It is a cache key, and builds its paths on demand. */
public interface ForeignOutput {
  ForeignFile data();

  ForeignFile index();
}
