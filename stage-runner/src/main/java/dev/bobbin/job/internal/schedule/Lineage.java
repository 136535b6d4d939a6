package dev.bobbin.job.internal.schedule;

import com.google.errorprone.annotations.concurrent.GuardedBy;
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
 * The graph of a job's shuffles, caches and broadcasts, and of the stages between them. The
 * driver's thread builds it. The master's threads use it to serve recipes and check digests.
 */
public final class Lineage implements Closeable {
  private final LineageFile file;

  @GuardedBy("this")
  private final List<LineageNode> nodes = new ArrayList<>();

  @GuardedBy("this")
  private final Set<LineageNode> computed = new HashSet<>();

  @GuardedBy("this")
  private int stages;

  public Lineage(Path path) throws IOException {
    file = new LineageFile(path);
  }

  /** Returns the id of the next node. All kinds of data are numbered from one sequence. */
  public synchronized int nextId() {
    return nodes.size();
  }

  public synchronized LineageNode get(int id) {
    return nodes.get(id);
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
   * Adds a broadcast, or text input, which is a broadcast of its splits.
   *
   * @param upload runs before the first stage that reads it, and again after a loss
   * @param splitHosts empty except for text input
   */
  public synchronized LineageNode addBroadcast(Runnable upload, List<List<String>> splitHosts) {
    LineageNode broadcast = new LineageNode(BlockGroup.broadcast(nextId()), "");
    broadcast.upload = upload;
    broadcast.splitHosts = splitHosts;
    return add(broadcast);
  }

  @GuardedBy("this")
  private LineageNode add(LineageNode next) {
    nodes.add(next);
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
        String verb = output.producer.returned ? "written already" : "tried to write";
        throw new IllegalArgumentException(
            "'%s' writes %s, which '%s' has %s. Declare a new shuffle."
                .formatted(name, output, output.producer.name, verb));
      }
    }
    StagePlan stage =
        new StagePlan(stages++, name, tasks, reads, writes, deterministic, returns, code, file);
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
  public boolean matchesDigest(int cache, int partition, Digest digest) {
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
