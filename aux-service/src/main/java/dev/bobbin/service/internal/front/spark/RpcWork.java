package dev.bobbin.service.internal.front.spark;

import dev.bobbin.service.internal.front.spark.wire.Message;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The work for one RPC, in steps that are short enough to let other callers in between. */
interface RpcWork extends AutoCloseable {
  /** Runs one step, and returns the response, or null if more steps are needed. */
  @Nullable Message advance() throws IOException;

  @Override
  default void close() {}
}
