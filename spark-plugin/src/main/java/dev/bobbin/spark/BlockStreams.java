package dev.bobbin.spark;

import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Decrypted and decompressed blocks, as streams that each need a deserializer of their own. */
interface BlockStreams extends AutoCloseable {
  BlockStreams NONE = () -> null;

  /** Returns null at the end. The stream before must have been read to its end. */
  @Nullable InputStream next() throws IOException, InterruptedException;

  /** May be called at any point, and again. */
  @Override
  default void close() throws IOException {}
}
