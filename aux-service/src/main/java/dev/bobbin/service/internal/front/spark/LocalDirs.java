package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.FlowControl;
import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.Message;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Tells an executor where the other executors on its node keep their files. The response is far
 * longer than the request, so it counts against the limit on streams.
 */
record LocalDirs(List<SparkExecutor> executors, Runnable release) implements RpcWork {
  private static final int LOCAL_DIRS = 11;
  private static final int MAX_EXECUTORS = 1 << 16;
  private static final int MAX_ANSWER_BYTES = 4 << 20;

  /** Starts the work, or returns null while the server is at that limit. */
  static @Nullable LocalDirs start(FlowControl flow, SparkApplication application, Fields request) {
    List<SparkExecutor> executors =
        request.readStrings(MAX_EXECUTORS).stream().distinct().map(application::executor).toList();
    long bytes = executors.stream().mapToLong(LocalDirs::responseBytes).sum();
    if (bytes > MAX_ANSWER_BYTES) {
      throw StatusException.invalid(
          "The folders of %d executors take more than %d bytes. Set spark.shuffle.readHostLocalDisk=false."
              .formatted(executors.size(), MAX_ANSWER_BYTES));
    }
    Runnable release = flow.openStream(application.id(), (int) bytes);
    return release == null ? null : new LocalDirs(executors, release);
  }

  private static long responseBytes(SparkExecutor executor) {
    long folders = executor.paths().mapToLong(path -> Integer.BYTES + path.length()).sum();
    return 2L * Integer.BYTES + executor.id().length() + folders;
  }

  @Override
  public Message advance() {
    List<String> ids = executors.stream().map(SparkExecutor::id).toList();
    Message answer = new Message().putByte(LOCAL_DIRS).putStrings(ids).putInt(ids.size());
    executors.forEach(executor -> answer.putInt(executor.folders().size()));
    return answer.putStrings(executors.stream().flatMap(SparkExecutor::paths).toList());
  }

  @Override
  public void close() {
    release.run();
  }
}
