package dev.bobbin.spark.internal.read;

import static java.util.stream.Collectors.groupingBy;

import dev.bobbin.spark.internal.Node;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The ranges that a task has yet to get from one node, and how it asks for them. */
final class NodeQueue {
  /** Limits a bundle, so that its files stay open on the node from look-up to sending. */
  private static final int MAX_BUNDLE_RANGES = 1024;

  final Node node;

  /** The failures since the node last delivered anything to this task, or null. */
  Outages.@Nullable Retry retry;

  private final ReadContext read;
  private final Deque<Range> waiting = new ArrayDeque<>();
  private final Set<Range> downloads = new HashSet<>();
  private boolean takesBundles;

  NodeQueue(ReadContext read, Node node, boolean takesBundles) {
    this.read = read;
    this.node = node;
    this.takesBundles = takesBundles;
  }

  boolean isEmpty() {
    return waiting.isEmpty();
  }

  boolean takesBundles() {
    return takesBundles;
  }

  Range first() {
    return waiting.element();
  }

  List<Range> ranges() {
    return List.copyOf(waiting);
  }

  void removeIf(Predicate<Range> chosen) {
    waiting.removeIf(chosen);
  }

  void addAll(List<Range> ranges) {
    waiting.addAll(ranges);
  }

  /** Puts ranges back at the head. */
  void putBack(List<Range> ranges) {
    for (int i = ranges.size() - 1; i >= 0; i--) {
      waiting.addFirst(ranges.get(i));
    }
  }

  /** Has a range fetched alone and to disk, whatever its estimate. */
  void download(Range range) {
    downloads.add(range);
  }

  /** Uses only Spark's requests from now on. */
  void stopBundles() {
    takesBundles = false;
    groupByWriter();
  }

  /**
   * Reorders the queue for requests that name one executor each. The executors come in random
   * order: a failure makes Spark drop only one executor's outputs, and it allows a stage only four
   * attempts, so the tasks of one attempt must blame different ones.
   */
  void groupByWriter() {
    List<List<Range>> groups =
        new ArrayList<>(
            waiting.stream().collect(groupingBy(range -> range.writer().executorId())).values());
    Collections.shuffle(groups);
    waiting.clear();
    groups.forEach(waiting::addAll);
  }

  /** Moves out the chosen ranges, as far as the task can read them from its own disks. */
  void moveLocal(LocalFiles files, Collection<Range> local, Predicate<Range> chosen) {
    if (read.mayBeLocal(node.host())) {
      waiting.removeIf(
          range -> chosen.test(range) && files.canRead(range.writer()) && local.add(range));
    }
  }

  /** Returns at least the estimate of the next request. */
  long nextEstimate() {
    return Math.max(read.settings().bundleBytes, waiting.element().estimate());
  }

  /** Takes as many ranges as fit one request. */
  Request take() {
    ReadSettings settings = read.settings();
    Range first = waiting.remove();
    long estimate = first.estimate();
    if (estimate > settings.maxFetchToMemory || downloads.contains(first)) {
      return new Request(this, Request.Kind.DOWNLOAD, List.of(first), estimate);
    }
    boolean bundle = takesBundles && estimate <= settings.bundleBytes;
    // A retry names one executor, so that a failure is blamed on the right one.
    boolean anyWriter = bundle && retry == null;
    int maxRanges =
        Math.min(bundle ? MAX_BUNDLE_RANGES : Integer.MAX_VALUE, settings.maxBlocksPerAddress);
    List<Range> ranges = new ArrayList<>(List.of(first));
    for (Range next;
        (next = waiting.peek()) != null
            && ranges.size() < maxRanges
            && estimate + next.estimate() <= settings.bundleBytes
            && (anyWriter || next.sharesWriter(first))
            && (downloads.isEmpty() || !downloads.contains(next)); ) {
      estimate += next.estimate();
      ranges.add(waiting.remove());
    }
    return new Request(this, bundle ? Request.Kind.BUNDLE : Request.Kind.BLOCKS, ranges, estimate);
  }
}
