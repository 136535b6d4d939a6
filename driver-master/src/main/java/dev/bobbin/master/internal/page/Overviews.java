package dev.bobbin.master.internal.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.master.internal.JobHistory;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.master.internal.UsageView;
import dev.bobbin.protocol.internal.Address;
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
  private final JobHistory journal;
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
    journal = master.journal();
    groups = new GroupRows(master);
    self = master.storage().placement().self();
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
                journal.application(),
                self.attempt(),
                journal.state(),
                journal.started(),
                journal.millis(),
                counters),
            master.state().count(UsageView::residents).stream().map(this::executor).toList(),
            nodes(),
            datasets,
            shuffles,
            groups.broadcasts(),
            journal.stages().stream()
                .map(
                    run ->
                        new Overview.Stage(
                            run.number(), run.name(), run.tasksDone(), run.tasks(), run.millis()))
                .toList(),
            journal.mishaps().stream().map(this::failure).toList(),
            Advice.on(datasets, shuffles, counters));
    takenAt = System.nanoTime();
    return latest;
  }

  private Overview.Executor executor(UsageView.Resident resident) {
    String container = resident.member().container();
    MemoryUse use = resident.memory();
    long unrolling =
        use.getStorage() + use.getOffHeap() - resident.cacheBytes() - resident.broadcastBytes();
    return new Overview.Executor(
        container,
        resident.member().node().toString(),
        container.equals(self.container()),
        resident.blocks(),
        new Overview.Memory(
            use.getBudget(),
            use.getOffHeapLimit(),
            resident.cacheBytes(),
            resident.broadcastBytes(),
            Math.max(0, unrolling),
            use.getTasks()),
        logsOf(container));
  }

  private List<Overview.Node> nodes() {
    Map<Address, LongSummaryStatistics> held = master.state().count(UsageView::onDisks);
    Map<Address, NodeDescription> described =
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

  private Overview.Failure failure(JobHistory.Failure mishap) {
    boolean anyones = mishap.container().isEmpty();
    // The driver's log is the one that tells of a node or of the whole job.
    return new Overview.Failure(
        mishap.time(),
        anyones ? null : mishap.container(),
        mishap.summary(),
        mishap.details(),
        logsOf(anyones ? self.container() : mishap.container()));
  }

  private @Nullable String logsOf(String container) {
    return journal
        .logServerOf(container)
        .map(
            server ->
                scheme
                    + server
                    + "/node/containerlogs/"
                    + container
                    + "/"
                    + URLEncoder.encode(owner, UTF_8))
        .orElse(null);
  }

  @Override
  public void close() {
    groups.close();
  }
}
