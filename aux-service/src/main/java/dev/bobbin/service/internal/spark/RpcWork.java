package dev.bobbin.service.internal.spark;

import dev.bobbin.service.internal.spark.wire.Message;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** What is left to do for an RPC, in pieces small enough to let other callers in between. */
interface RpcWork extends AutoCloseable {
  /** Returns the answer, once there is one. */
  @Nullable Message advance() throws IOException;

  @Override
  default void close() {}
}
