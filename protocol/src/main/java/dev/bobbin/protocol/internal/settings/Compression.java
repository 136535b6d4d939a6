package dev.bobbin.protocol.internal.settings;

/** The compression of written frames. Each frame records its own, so readers need no setting. */
public enum Compression {
  NONE,
  LZ4,
  ZSTD
}
