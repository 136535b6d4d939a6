package dev.bobbin.service.internal.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.FlowControl;
import dev.bobbin.service.internal.spark.wire.Fields;
import dev.bobbin.service.internal.spark.wire.Message;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Tells an executor where its neighbours keep their files. The answer is far longer than the
 * request, so it counts against the bound on streams.
 */
record LocalDirs(List<SparkExecutor> executors, Runnable giveBack) implements RpcWork {
  private static final int LOCAL_DIRS = 11;
  private static final int MAX_EXECUTORS = 1 << 16;
  private static final int MAX_ANSWER_BYTES = 4 << 20;

  /** Returns null while the server is at that bound. */
  static @Nullable LocalDirs start(FlowControl link, SparkApplication application, Fields request) {
    List<SparkExecutor> executors =
        request.readStrings(MAX_EXECUTORS).stream().distinct().map(application::executor).toList();
    long bytes =
        executors.stream()
            .mapToLong(
                executor ->
                    2L * Integer.BYTES
                        + executor.id().length()
                        + executor.folders().stream()
                            .mapToLong(folder -> Integer.BYTES + folder.toString().length())
                            .sum())
            .sum();
    if (bytes > MAX_ANSWER_BYTES) {
      throw StatusException.invalid(
          "The folders of %d executors take more than %d bytes. Set spark.shuffle.readHostLocalDisk=false."
              .formatted(executors.size(), MAX_ANSWER_BYTES));
    }
    Runnable giveBack = link.openStream(application.id(), (int) bytes);
    return giveBack == null ? null : new LocalDirs(executors, giveBack);
  }

  @Override
  public Message advance() {
    Message answer =
        new Message()
            .putByte(LOCAL_DIRS)
            .putStrings(executors.stream().map(SparkExecutor::id).toList())
            .putInt(executors.size());
    executors.forEach(executor -> answer.putInt(executor.folders().size()));
    return answer.putStrings(
        executors.stream()
            .flatMap(executor -> executor.folders().stream())
            .map(Object::toString)
            .toList());
  }

  @Override
  public void close() {
    giveBack.run();
  }
}
