package dev.bobbin.job.internal.executor;

import static java.util.Objects.requireNonNull;

import dev.bobbin.codec.Codec;
import dev.bobbin.executor.internal.broadcast.Broadcasts;
import dev.bobbin.executor.internal.cluster.Losses;
import dev.bobbin.executor.internal.format.DigestEncoder;
import dev.bobbin.executor.internal.shuffle.MapWriter;
import dev.bobbin.executor.internal.shuffle.ReduceReader;
import dev.bobbin.protocol.internal.wire.RunTask;
import dev.bobbin.protocol.internal.wire.TaskSuccess;
import dev.bobbin.storage.Handle;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleReader;
import dev.bobbin.storage.ShuffleWriter;
import dev.bobbin.task.Broadcast;
import dev.bobbin.task.Cache;
import dev.bobbin.task.Line;
import dev.bobbin.task.TaskContext;
import dev.bobbin.task.TextInput;
import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/** One run of one task. It owns all that the task opens, and closes it however the task ends. */
final class TaskAttempt implements AutoCloseable {
  private record Write(Shuffle<?, ?> declared, MapWriter<?, ?> writer, DigestEncoder digest) {}

  private final TaskStorage storage;
  private final Configuration conf;
  private final TextFormat textAsSubmitted;
  private final StageCode stage;
  private final int partition;
  private final int attempt;
  private final Cancellation cancellation;
  private final TaskReads reads = new TaskReads();
  private final TaskCaches caches;
  private final Map<Integer, Broadcasts.Pinned<?>> broadcasts = new HashMap<>();
  private final Map<Integer, Write> writes = new LinkedHashMap<>();
  private @Nullable PartStream output;

  TaskAttempt(
      TaskStorage storage,
      Configuration conf,
      TextFormat textAsSubmitted,
      RunTask request,
      Cancellation cancellation)
      throws IOException, ClassNotFoundException {
    this.storage = storage;
    this.conf = conf;
    this.textAsSubmitted = textAsSubmitted;
    this.cancellation = cancellation;
    stage = StageCode.deserialize(request.getStage());
    partition = request.getPartition();
    attempt = request.getAttempt();
    BiFunction<Recipe<?>, Integer, TaskContext> contexts =
        (recipe, wanted) -> new Context(recipe, wanted, false);
    caches = new TaskCaches(storage, reads, cancellation, request.getSpeculative(), contexts);
  }

  TaskSuccess run() throws Exception {
    for (Shuffle<?, ?> shuffle : stage.writes()) {
      DigestEncoder digest = new DigestEncoder(false);
      MapWriter<?, ?> writer =
          new MapWriter<>(storage.shuffles(), shuffle, partition, attempt, digest);
      writes.put(shuffle.id(), new Write(shuffle, writer, digest));
    }
    if (stage.output() != null) {
      // Creating the file also creates its folders, which must not reappear after the commit.
      cancellation.beginPublishing();
      try {
        output = new PartStream(stage.output().create(conf, partition, attempt));
      } finally {
        cancellation.endPublishing();
      }
    }
    Object result = requireNonNull(runCode(), "A task's result cannot be null");
    TaskSuccess.Builder success =
        TaskSuccess.newBuilder().setResult(StageCode.encodeResult(result));
    if (output != null) {
      output.finish();
    }
    for (Write write : writes.values()) {
      success.addMapOutputs(write.writer.finish()).addOutputDigests(write.digest.digest());
    }
    if (!writes.isEmpty()) {
      success.setResultDigest(StageCode.digestOfResult(result));
    }
    return success.build();
  }

  @Override
  public void close() throws IOException {
    cancellation.finish();
    try (PartStream part = output) {
      reads.close();
      broadcasts.values().forEach(Broadcasts.Pinned::close);
      writes.values().forEach(write -> write.writer.close());
    }
  }

  private @Nullable Object runCode() throws Exception {
    try {
      Object result = stage.recipe().task().run(new Context(stage.recipe(), partition, true));
      reads.check();
      caches.finish();
      return result;
    } catch (Exception e) {
      // The task may have caught a loss, and thrown something else in its place.
      Optional<Throwable> loss = reads.failure().filter(read -> Losses.behind(read).isPresent());
      if (loss.isPresent() && Losses.behind(e).isEmpty()) {
        throw TaskReads.caught(loss.get());
      }
      throw e;
    }
  }

  /** Pins a broadcast until the task ends, so that the memory budget counts it while in use. */
  @SuppressWarnings("unchecked") // An id has one codec.
  private <T> T pin(int broadcast, Codec<T> codec) {
    return (T)
        broadcasts
            .computeIfAbsent(
                broadcast, id -> reads.watch(() -> storage.broadcasts().get(id, codec)))
            .value();
  }

  /** The context of the stage's own code, or of a cache's recipe that runs within it. */
  private final class Context implements TaskContext {
    private final Recipe<?> recipe;
    private final int partition;
    private final boolean mayWrite;
    private @Nullable Configuration ownConf;

    Context(Recipe<?> recipe, int partition, boolean mayWrite) {
      this.recipe = recipe;
      this.partition = partition;
      this.mayWrite = mayWrite;
    }

    @Override
    public int partition() {
      return partition;
    }

    @Override
    public int attempt() {
      return attempt;
    }

    @Override
    public String executor() {
      return storage.executor().container();
    }

    @Override
    public Configuration configuration() {
      if (ownConf == null) {
        ownConf = recipe.settings().applyTo(conf);
      }
      return ownConf;
    }

    private TextFormat textFormat() {
      return recipe.settings().equals(ConfigurationChanges.NONE)
          ? textAsSubmitted
          : new TextFormat(recipe.settings().applyTo(conf));
    }

    @Override
    public Records<Line> read(TextInput text) {
      checkDeclared(text, "text input");
      checkPartition(partition, text.partitions(), "The text input");
      checkCovers(text.partitions(), "a text input");
      return reads.track(
          () ->
              TextHandle.split(pin(text.id(), TextHandle.PAGES), partition)
                  .read(textFormat(), storage.encoding().maxRecordBytes()));
    }

    @Override
    public <T> Records<T> read(Cache<T> cache) {
      checkCovers(cache.partitions(), "the cache '" + ((CacheHandle<T>) cache).name() + "'");
      return read(cache, partition);
    }

    @Override
    public <T> Records<T> read(Cache<T> cache, int wanted) {
      CacheHandle<T> handle = (CacheHandle<T>) cache;
      checkDeclared(cache, "cache");
      checkPartition(wanted, cache.partitions(), "The cache '" + handle.name() + "'");
      return reads.track(() -> caches.read(handle, wanted));
    }

    @Override
    public <T> T read(Broadcast<T> broadcast) {
      checkDeclared(broadcast, "broadcast");
      return pin(broadcast.id(), ((BroadcastHandle<T>) broadcast).codec());
    }

    @Override
    public <K, V> ShuffleReader<K, V> reader(Shuffle<K, V> shuffle) {
      checkDeclared(shuffle, "shuffle");
      Runnable check = () -> checkCovers(shuffle.partitions(), "a shuffle");
      return new ReduceReader<>(storage.shuffles(), shuffle, partition, reads, check);
    }

    @Override
    @SuppressWarnings("unchecked") // An id has one pair of codecs.
    public <K, V> ShuffleWriter<K, V> writer(Shuffle<K, V> shuffle) {
      Write write = writes.get(shuffle.id());
      if (write == null || !mayWrite) {
        throw undeclared("writes a shuffle", "writes(...)");
      } else if (write.declared.partitions() != shuffle.partitions()
          || write.declared.combiner().isPresent() != shuffle.combiner().isPresent()) {
        throw undeclared("writes a form of a shuffle", "writes(...)");
      }
      return (ShuffleWriter<K, V>) write.writer;
    }

    @Override
    public OutputStream output() {
      if (output == null || !mayWrite) {
        throw undeclared("writes output", "writesOutput()");
      }
      return output.forTask();
    }

    private void checkDeclared(Handle input, String kind) {
      if (!recipe.reads().contains(input.id())) {
        throw undeclared("reads a " + kind, "reads(...)");
      }
    }

    private IllegalStateException undeclared(String action, String declaration) {
      return new IllegalStateException(
          "'" + recipe.name() + "' " + action + " that it did not declare with " + declaration);
    }

    /** Refuses an input with more partitions than there are tasks, as none would read the rest. */
    private void checkCovers(int partitions, String what) {
      if (partitions > recipe.partitions()) {
        RuntimeException refusal =
            new IllegalArgumentException(
                "'%s' has %d tasks and reads %s of %d partitions, so the rest would be skipped. Give it one task for each partition."
                    .formatted(recipe.name(), recipe.partitions(), what, partitions));
        reads.failed(refusal);
        throw refusal;
      }
    }

    private void checkPartition(int wanted, int partitions, String what) {
      if (wanted < 0 || wanted >= partitions) {
        throw new IllegalArgumentException(
            "%s has %d partitions, and '%s' asks for number %d"
                .formatted(what, partitions, recipe.name(), wanted));
      }
    }
  }
}
