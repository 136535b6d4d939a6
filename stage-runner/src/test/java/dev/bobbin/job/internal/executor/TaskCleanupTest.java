package dev.bobbin.job.internal.executor;

import static dev.bobbin.block.StorageLevel.DISK_ONLY;
import static dev.bobbin.block.StorageLevel.MEMORY_ONLY;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.TaskOutcome;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.task.Broadcast;
import dev.bobbin.task.Cache;
import dev.bobbin.task.Task;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The audit after each test finds what a task has kept. */
class TaskCleanupTest {
  private static final Shuffle<Long, Long> INPUT = Shuffle.of(0, 1, Codecs.LONG, Codecs.LONG);
  private static final Shuffle<Long, Long> OUTPUT = Shuffle.of(1, 1, Codecs.LONG, Codecs.LONG);

  @RegisterExtension final LocalApplication application = new LocalApplication();
  private final Map<Integer, ByteString> recipes = new HashMap<>();

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTaskThatFailsOrAbandonsItsRecordsGivesEverythingBack(boolean fails) throws Exception {
    application
        .master()
        .serveTasks(
            request ->
                Reply.of(
                    request.hasGetRecipe()
                        ? Response.newBuilder()
                            .setRecipe(recipes.get(request.getGetRecipe().getCache()))
                        : Response.newBuilder().setSameDigest(true)));
    Executor executor = application.executor(1, 4 << 20);
    application.writeMaps(
        executor,
        INPUT,
        1,
        (out, map) -> LongStream.range(0, 200_000).forEach(key -> out.write(key, key)));
    executor.blocks().putBroadcast(2, "value", Codecs.STRING);
    Broadcast<String> broadcast = new BroadcastHandle<>(2, Codecs.STRING);
    List<Cache<Long>> caches =
        List.of(
            cache(3, MEMORY_ONLY, 10),
            cache(4, StorageLevel.OFF_HEAP, 10),
            cache(5, DISK_ONLY, 200_000),
            cache(6, MEMORY_ONLY, 900_000));
    Task<Boolean> task =
        context -> {
          context.read(broadcast);
          context.read(INPUT).next();
          context.reader(INPUT).sorted().next();
          caches.forEach(cache -> context.read(cache).next());
          LongStream.range(0, 100_000).forEach(key -> context.writer(OUTPUT).write(key, key));
          if (fails) {
            throw new IllegalStateException("gives up");
          }
          return true;
        };
    StageCode code =
        new StageCode(
            new Recipe<>("task", 1, Set.of(0, 2, 3, 4, 5, 6), ConfigurationChanges.NONE, task),
            List.of(OUTPUT),
            null);
    Reply reply =
        ExecutorMain.taskRunner(executor.id(), executor.storage(), application.conf, 1)
            .serve(
                Request.newBuilder()
                    .setRunTask(RunTask.newBuilder().setStage(code.serialize()))
                    .build());
    TaskOutcome outcome = ((Reply.Answer) reply).response().get().getTaskOutcome();
    assertThat(outcome.getFailure().getStackTrace().lines().findFirst())
        .isEqualTo(Optional.of("java.lang.IllegalStateException: gives up").filter(line -> fails));
    assertThat(executor.storage().memory().pins()).isZero();
    assertThat(executor.storage().memory().budget().use().getTasks()).isZero();
    assertThat(application.openSpills()).isZero();
  }

  private Cache<Long> cache(int id, StorageLevel level, long records) {
    CacheHandle<Long> cache = new CacheHandle<>(id, "cache", 1, Codecs.LONG, level);
    recipes.put(
        id,
        new CacheCode<>(
                cache,
                new Recipe<>(
                    "cache",
                    1,
                    Set.of(),
                    ConfigurationChanges.NONE,
                    task -> LongStream.range(0, records).iterator()))
            .serialize());
    return cache;
  }
}
