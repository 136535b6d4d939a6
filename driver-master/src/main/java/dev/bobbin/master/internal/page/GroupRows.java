package dev.bobbin.master.internal.page;

import dev.bobbin.master.internal.JobHistory;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.master.internal.MasterState;
import dev.bobbin.master.internal.UsageView;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.wire.DatasetUse;
import dev.bobbin.protocol.internal.wire.GroupKind;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BiFunction;

/**
 * The datasets, shuffles and broadcasts of an overview. One that was freed stays listed, as it was
 * just before.
 */
final class GroupRows implements AutoCloseable {
  /** Of each kind, this many of those that exist and as many of the freed, the latest of both. */
  private static final int LISTED = 200;

  /** How long an overview waits for shuffles to be measured. */
  private static final Duration VIEWERS_WAIT = Duration.ofSeconds(2);

  /** How long a job does, when it frees a shuffle that it has only just written. */
  private static final Duration JOBS_WAIT = Duration.ofMillis(300);

  private final MasterState state;
  private final JobHistory history;
  private final ShuffleSurvey survey;
  private final NavigableMap<Integer, Overview.Dataset> freedDatasets =
      new ConcurrentSkipListMap<>();
  private final NavigableMap<Integer, Overview.Shuffle> freedShuffles =
      new ConcurrentSkipListMap<>();
  private final NavigableMap<Integer, Overview.Broadcast> freedBroadcasts =
      new ConcurrentSkipListMap<>();

  GroupRows(MasterServer master) {
    state = master.state();
    history = master.history();
    survey = new ShuffleSurvey(state, master.client());
    master.beforeRemoval(this::keep);
  }

  List<Overview.Dataset> datasets() {
    return list(GroupKind.DATASET, freedDatasets, (group, held) -> dataset(group, held, false));
  }

  List<Overview.Shuffle> shuffles() {
    long deadline = System.nanoTime() + VIEWERS_WAIT.toNanos();
    return list(
        GroupKind.SHUFFLE, freedShuffles, (group, held) -> shuffle(group, held, false, deadline));
  }

  List<Overview.Broadcast> broadcasts() {
    return list(
        GroupKind.BROADCAST, freedBroadcasts, (group, held) -> broadcast(group, held, false));
  }

  private <T> List<T> list(
      GroupKind kind,
      Map<Integer, T> freed,
      BiFunction<BlockGroup, UsageView.Holding, T> describe) {
    SortedSet<Integer> ids = state.count(view -> view.ids(kind));
    Map<Integer, T> rows = new TreeMap<>(freed);
    ids.stream()
        .skip(Math.max(0, ids.size() - LISTED))
        .map(id -> new BlockGroup(kind, id))
        .forEach(
            group ->
                rows.put(
                    group.id(), describe.apply(group, state.count(view -> view.holdingOf(group)))));
    return List.copyOf(rows.values());
  }

  private void keep(BlockGroup group, UsageView.Holding held) {
    switch (group.kind()) {
      case DATASET -> keep(freedDatasets, group, dataset(group, held, true));
      case SHUFFLE -> {
        keep(
            freedShuffles,
            group,
            shuffle(group, held, true, System.nanoTime() + JOBS_WAIT.toNanos()));
        survey.forget(group.id());
      }
      default -> keep(freedBroadcasts, group, broadcast(group, held, true));
    }
  }

  private static <T> void keep(NavigableMap<Integer, T> freed, BlockGroup group, T row) {
    freed.put(group.id(), row);
    if (freed.size() > LISTED) {
      freed.pollFirstEntry();
    }
  }

  private Overview.Dataset dataset(BlockGroup group, UsageView.Holding held, boolean freed) {
    DatasetUse use = state.count(view -> view.useOf(group.id()));
    Optional<JobHistory.Declaration> declared = history.declarationOf(group.id());
    return new Overview.Dataset(
        group.id(),
        history.nameOf(group),
        freed,
        declared
            .map(cache -> cache.level().name())
            .orElse(use.getLevel().isEmpty() ? null : use.getLevel()),
        declared.map(JobHistory.Declaration::partitions).orElse(null),
        held.blocks(),
        held.memoryBytes(),
        held.diskBytes(),
        use.getHits(),
        use.getMisses(),
        use.getEvictions(),
        use.getEvictedUnread(),
        use.getOverflows());
  }

  private Overview.Shuffle shuffle(
      BlockGroup group, UsageView.Holding held, boolean freed, long deadline) {
    int maps = state.count(view -> view.maps(group.id()));
    return new Overview.Shuffle(
        group.id(),
        history.nameOf(group),
        freed,
        maps,
        held.blocks(),
        held.diskBytes(),
        maps > 0 && held.blocks() == maps ? survey.sizesOf(group.id(), deadline) : null);
  }

  private Overview.Broadcast broadcast(BlockGroup group, UsageView.Holding held, boolean freed) {
    return new Overview.Broadcast(
        group.id(),
        history.nameOf(group),
        freed,
        held.blocks(),
        held.memoryBytes(),
        held.diskBytes(),
        held.containers(),
        held.nodes());
  }

  @Override
  public void close() {
    survey.close();
  }
}
