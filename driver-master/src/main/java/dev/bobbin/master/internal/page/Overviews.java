package dev.bobbin.master.internal.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.master.internal.JobHistory;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.master.internal.UsageView;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.wire.MemoryUse;
import dev.bobbin.protocol.internal.wire.NodeDescription;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Puts overviews together. However many people look, the master's tables are read once a second at
 * most.
 */
final class Overviews implements AutoCloseable {
  private static final Duration FRESH_FOR = Duration.ofSeconds(1);

  private final MasterServer master;
  private final JobHistory history;
  private final GroupRows groups;
  private final Identity self;
  private final String owner;
  private final String scheme;
  private @Nullable Overview latest;
  private long takenAt;

  /** The scheme is that of YARN's own pages, with its two slashes. */
  Overviews(MasterServer master, String owner, String scheme) {
    this.master = master;
    this.owner = owner;
    this.scheme = scheme;
    history = master.history();
    groups = new GroupRows(master);
    self = master.environment().self();
  }

  synchronized Overview recent() {
    return latest != null && System.nanoTime() - takenAt < FRESH_FOR.toNanos() ? latest : fresh();
  }

  synchronized Overview fresh() {
    List<Overview.Dataset> datasets = groups.datasets();
    List<Overview.Shuffle> shuffles = groups.shuffles();
    Map<String, Long> counters = new TreeMap<>(master.state().counters());
    latest =
        new Overview(
            new Overview.Application(
                self.application(),
                history.application(),
                self.attempt(),
                history.state(),
                history.started(),
                history.millis(),
                counters),
            master.state().count(UsageView::residents).stream().map(this::executor).toList(),
            nodes(),
            datasets,
            shuffles,
            groups.broadcasts(),
            history.stages().stream()
                .map(
                    run ->
                        new Overview.Stage(
                            run.number(), run.name(), run.tasksDone(), run.tasks(), run.millis()))
                .toList(),
            history.failures().stream().map(this::failure).toList(),
            Advice.on(datasets, shuffles, counters));
    takenAt = System.nanoTime();
    return latest;
  }

  private Overview.Executor executor(UsageView.Resident resident) {
    ExecutorId executor = resident.member().id();
    MemoryUse use = resident.memory();
    long unrolling =
        use.getStorage() + use.getOffHeap() - resident.cacheBytes() - resident.broadcastBytes();
    return new Overview.Executor(
        executor.container(),
        resident.member().node().toString(),
        executor.equals(master.driver()),
        resident.blocks(),
        new Overview.Memory(
            use.getBudget(),
            use.getOffHeapLimit(),
            resident.cacheBytes(),
            resident.broadcastBytes(),
            Math.max(0, unrolling),
            use.getTasks()),
        logsOf(executor));
  }

  private List<Overview.Node> nodes() {
    Map<NodeId, LongSummaryStatistics> held = master.state().count(UsageView::onDisks);
    Map<NodeId, NodeDescription> described =
        NodeSurvey.of(held.keySet(), master.client(), NodeSurvey.TIMEOUT);
    List<Overview.Node> nodes = new ArrayList<>();
    held.forEach(
        (node, sizes) -> {
          Optional<NodeDescription> answer = Optional.ofNullable(described.get(node));
          nodes.add(
              new Overview.Node(
                  node.toString(),
                  false,
                  sizes.getCount(),
                  sizes.getSum(),
                  answer.map(NodeDescription::getUsed).orElse(null),
                  answer.map(NodeDescription::getQuota).orElse(null)));
        });
    master
        .state()
        .count(UsageView::lostNodes)
        .forEach(node -> nodes.add(new Overview.Node(node.toString(), true, 0, 0, null, null)));
    return nodes;
  }

  private Overview.Failure failure(JobHistory.Failure failure) {
    ExecutorId executor = failure.executor();
    // The driver's log is the one that tells of a node or of the whole job.
    return new Overview.Failure(
        failure.time(),
        executor == null ? null : executor.container(),
        failure.summary(),
        failure.details(),
        logsOf(executor == null ? master.driver() : executor));
  }

  private @Nullable String logsOf(ExecutorId executor) {
    return history
        .logServerOf(executor)
        .map(
            server ->
                scheme
                    + server
                    + "/node/containerlogs/"
                    + executor
                    + "/"
                    + URLEncoder.encode(owner, UTF_8))
        .orElse(null);
  }

  @Override
  public void close() {
    groups.close();
  }
}
