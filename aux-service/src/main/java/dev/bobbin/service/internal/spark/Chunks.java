package dev.bobbin.service.internal.spark;

import dev.bobbin.protocol.internal.rpc.Reply;
import java.io.IOException;

/** What one of Spark's streams holds. The client asks for the chunks one by one, in order. */
interface Chunks extends AutoCloseable {
  /** The bytes are the caller's to close. */
  record Chunk(long length, Reply.Source bytes) {}

  int count();

  /** May be called {@link #count} times. A chunk that fails is skipped. */
  Chunk next() throws IOException;

  @Override
  default void close() {}
}
