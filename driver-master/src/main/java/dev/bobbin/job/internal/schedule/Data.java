package dev.bobbin.job.internal.schedule;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.bobbin.master.internal.Place;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A shuffle, cache, broadcast or text input, as a node of the job's lineage. */
public final class Data {
  final BlockGroup group;
  final String name;
  final List<StagePlan> readers = new ArrayList<>();

  /** The stage that writes a shuffle, or a cache's recipe. */
  @Nullable StagePlan producer;

  /** Stores a broadcast's pieces. */
  @Nullable Runnable upload;

  /** For text: the machines that hold each split. */
  List<List<Place>> splitHosts = List.of();

  /** Whether any bytes may exist. */
  boolean stored;

  boolean freed;

  /**
   * How many unfinished stages need it. Freed data that they bring back stays until the last is
   * done.
   */
  int users;

  private Data(BlockGroup group, String name) {
    this.group = group;
    this.name = name;
  }

  public static Data shuffle(int id, String name) {
    return new Data(BlockGroup.shuffle(id), "the shuffle '" + name + "'");
  }

  /** The code of its recipe travels inside the stages that read it. */
  public static Data cache(int id, String name, int partitions, List<Data> reads) {
    Data cache = new Data(BlockGroup.dataset(id), "the cache '" + name + "'");
    cache.producer = new StagePlan(name, partitions, reads, List.of(cache), true, ByteString.EMPTY);
    return cache;
  }

  /** {@code upload} runs before the first stage that reads it, and again after a loss. */
  public static Data broadcast(int id, Runnable upload) {
    Data data = new Data(BlockGroup.broadcast(id), "broadcast " + id);
    data.upload = upload;
    return data;
  }

  /** Text is a broadcast of its list of splits. */
  public static Data text(int id, Runnable upload, List<List<Place>> splitHosts) {
    Data data = broadcast(id, upload);
    data.splitHosts = splitHosts;
    return data;
  }

  /** Returns whether a stage that read this may have to run again. */
  public boolean mayBeReadAgain() {
    return readers.stream().anyMatch(reader -> !reader.writes.isEmpty());
  }

  public boolean is(GroupKind kind) {
    return group.kind() == kind;
  }

  void checkReadable(String reader) {
    if (freed || (is(GroupKind.SHUFFLE) && producer == null)) {
      throw new IllegalArgumentException(
          reader
              + " reads "
              + name
              + ", which "
              + (freed ? "was freed" : "no earlier stage writes"));
    }
  }

  StagePlan producer() {
    return requireNonNull(producer);
  }
}
