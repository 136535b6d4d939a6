package dev.bobbin.master.internal;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.ExecutorId;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What an application's master can tell a person beyond its tables: names, stages and failures. It
 * keeps the latest of each, and its lock is the innermost.
 */
public final class JobHistory {
  private static final int MAX_STAGES = 200;
  private static final int MAX_FAILURES = 100;
  private static final int MAX_CONTAINERS = 20_000;
  private static final int MAX_NAME_CHARS = 300;
  private static final int MAX_DETAIL_CHARS = 8000;

  /** One round of a stage's tasks. Rounds are numbered from zero. */
  public record StageRun(int number, String name, int tasksDone, int tasks, long millis) {}

  /**
   * Something that went wrong, whether or not it was mended.
   *
   * @param executor null if it concerns none
   */
  public record Failure(long time, @Nullable ExecutorId executor, String summary, String details) {}

  /** What a job has declared of a cache. */
  public record Declaration(StorageLevel level, int partitions) {}

  private final LongSupplier clock;
  private final long started;
  private final Map<BlockGroup, String> names = new HashMap<>();
  private final Map<Integer, Declaration> declarations = new HashMap<>();
  private final Map<ExecutorId, Address> logServers = new LinkedHashMap<>();
  private final Deque<StageRun> stages = new ArrayDeque<>();
  private final Deque<Failure> failures = new ArrayDeque<>();
  private long stageBegan;
  private String application = "";
  private String state = "RUNNING";

  /** The clock gives milliseconds since 1970. */
  JobHistory(LongSupplier clock) {
    this.clock = clock;
    started = clock.getAsLong();
  }

  public synchronized void nameApplication(String name) {
    application = cut(name, MAX_NAME_CHARS);
  }

  public synchronized void name(BlockGroup group, String name) {
    names.put(group, cut(name, MAX_NAME_CHARS));
  }

  public synchronized void declare(int dataset, String name, StorageLevel level, int partitions) {
    name(BlockGroup.dataset(dataset), name);
    declarations.put(dataset, new Declaration(level, partitions));
  }

  public synchronized void logsAt(ExecutorId executor, Address nodeManager) {
    logServers.put(executor, nodeManager);
    if (logServers.size() > MAX_CONTAINERS) {
      logServers.remove(logServers.keySet().iterator().next());
    }
  }

  /** With none done, a new round has begun. */
  public synchronized void tasksDone(String stage, int done, int tasks, Duration elapsed) {
    stageBegan = clock.getAsLong() - elapsed.toMillis();
    StageRun last = done == 0 ? stages.peekLast() : stages.pollLast();
    int number = last == null ? 0 : last.number() + (done == 0 ? 1 : 0);
    add(
        stages,
        new StageRun(number, cut(stage, MAX_NAME_CHARS), done, tasks, elapsed.toMillis()),
        MAX_STAGES);
  }

  /** Stages run one at a time, so the task is one of the latest. */
  public synchronized void taskFailed(ExecutorId executor, int partition, String stackTrace) {
    String stage = stages.isEmpty() ? "" : stages.getLast().name();
    failed(executor, "Task " + partition + " of '" + stage + "' failed", stackTrace);
  }

  public synchronized void failed(@Nullable ExecutorId executor, String summary, String details) {
    add(
        failures,
        new Failure(clock.getAsLong(), executor, summary, cut(details.strip(), MAX_DETAIL_CHARS)),
        MAX_FAILURES);
  }

  /** The failure is empty if the job has succeeded. */
  public synchronized void end(String failure) {
    state = failure.isEmpty() ? "SUCCEEDED" : "FAILED";
    if (!failure.isEmpty()) {
      failed(null, "The job failed", failure);
    }
  }

  public synchronized String application() {
    return application;
  }

  public synchronized String state() {
    return state;
  }

  public long started() {
    return started;
  }

  public long millis() {
    return clock.getAsLong() - started;
  }

  public synchronized String nameOf(BlockGroup group) {
    return names.getOrDefault(group, group.toString());
  }

  public synchronized Optional<Declaration> declarationOf(int dataset) {
    return Optional.ofNullable(declarations.get(dataset));
  }

  public synchronized Optional<Address> logServerOf(ExecutorId executor) {
    return Optional.ofNullable(logServers.get(executor));
  }

  /** The time of a round that is under way runs on between its tasks' ends. */
  public synchronized List<StageRun> stages() {
    List<StageRun> runs = new ArrayList<>(stages);
    StageRun last = stages.peekLast();
    if (last != null && last.tasksDone() < last.tasks()) {
      runs.set(
          runs.size() - 1,
          new StageRun(
              last.number(),
              last.name(),
              last.tasksDone(),
              last.tasks(),
              clock.getAsLong() - stageBegan));
    }
    return runs;
  }

  public synchronized List<Failure> failures() {
    return List.copyOf(failures);
  }

  private static <T> void add(Deque<T> latest, T entry, int most) {
    latest.add(entry);
    if (latest.size() > most) {
      latest.remove();
    }
  }

  private static String cut(String text, int chars) {
    return text.length() <= chars
        ? text
        : text.substring(0, text.offsetByCodePoints(chars + 1, -1)) + "...";
  }
}
