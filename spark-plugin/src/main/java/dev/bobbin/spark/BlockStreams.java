package dev.bobbin.spark;

import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Decrypted and decompressed blocks, as streams that each need a deserializer of their own. */
interface BlockStreams extends AutoCloseable {
  BlockStreams NONE = () -> null;

  /** Returns the next stream, or null at the end. The previous one must have been read fully. */
  @Nullable InputStream next() throws IOException, InterruptedException;

  /** Releases the buffers. It may be called at any time, and more than once. */
  @Override
  default void close() throws IOException {}
}
