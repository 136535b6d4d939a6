package dev.bobbin.job.internal.schedule;

import com.google.protobuf.ByteString;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.Digest;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * All the data of a job, numbered from one sequence, and the stages that lead from one to another.
 * The driver's thread builds it. Tasks ask it for the recipes of caches and have it check what they
 * computed, on the master's threads.
 */
public final class Lineage implements Closeable {
  private final LineageFile file;

  // Guarded by this.
  private final List<LineageNode> data = new ArrayList<>();
  private final Set<LineageNode> computed = new HashSet<>();
  private int stages;

  /** It keeps code and digests in this file. */
  public Lineage(Path path) throws IOException {
    file = new LineageFile(path);
  }

  /** Returns the id that the next data will get. */
  public synchronized int nextId() {
    return data.size();
  }

  public synchronized LineageNode get(int id) {
    return data.get(id);
  }

  public synchronized LineageNode addShuffle(String name) {
    return add(new LineageNode(BlockGroup.shuffle(nextId()), name));
  }

  public synchronized LineageNode addCache(
      String name, int partitions, List<LineageNode> reads, ByteString code) {
    LineageNode cache = new LineageNode(BlockGroup.dataset(nextId()), name);
    addStage(name, partitions, reads, List.of(cache), true, StagePlan.Returns.NOTHING, code);
    return add(cache);
  }

  /**
   * {@code upload} runs before the first stage that reads it, and again after a loss. Text is a
   * broadcast of its list of splits, and only text has {@code splitHosts}.
   */
  public synchronized LineageNode addBroadcast(Runnable upload, List<List<String>> splitHosts) {
    LineageNode broadcast = new LineageNode(BlockGroup.broadcast(nextId()), "");
    broadcast.upload = upload;
    broadcast.splitHosts = splitHosts;
    return add(broadcast);
  }

  private LineageNode add(LineageNode next) {
    data.add(next);
    return next;
  }

  public synchronized StagePlan addStage(
      String name,
      int tasks,
      List<LineageNode> reads,
      List<LineageNode> writes,
      boolean deterministic,
      StagePlan.Returns returns,
      ByteString code) {
    reads.forEach(input -> input.checkReadable("'" + name + "'"));
    for (LineageNode output : writes) {
      if (output.producer != null) {
        throw new IllegalArgumentException(
            "'%s' writes %s, which '%s' has %s. Declare a new shuffle."
                .formatted(
                    name,
                    output,
                    output.producer.name,
                    output.producer.returned ? "written already" : "tried to write"));
      }
    }
    StagePlan stage =
        new StagePlan(
            stages++,
            name,
            tasks,
            reads,
            writes,
            deterministic,
            returns,
            writes.isEmpty() ? () -> code : file.keep(code),
            new Digests(file, tasks));
    reads.forEach(input -> input.readers.add(stage));
    for (LineageNode output : writes) {
      output.producer = stage;
      output.digests = new Digests(file, tasks);
    }
    return stage;
  }

  public synchronized ByteString recipeOf(int cache) {
    computed.add(get(cache));
    return get(cache).producer().code.get();
  }

  /** Returns whether a partition has the digest that it had when it was first computed. */
  public boolean isAsBefore(int cache, int partition, Digest digest) {
    boolean same = get(cache).digests().matches(partition, digest);
    if (!same) {
      get(cache).changed = true;
    }
    return same;
  }

  /** Returns the caches whose recipes tasks have run since the last call. */
  synchronized List<LineageNode> takeComputed() {
    List<LineageNode> caches = List.copyOf(computed);
    computed.clear();
    return caches;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
