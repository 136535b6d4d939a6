package dev.bobbin.protocol.internal.settings;

/** How a writer compresses frames. Each frame names its own, so readers need no setting. */
public enum Compression {
  NONE,
  LZ4,
  ZSTD
}
