package dev.bobbin.master.internal.page;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.protocol.internal.Sizes;
import dev.bobbin.protocol.internal.settings.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Suggests settings to change. Each kind of advice is given once, for its worst case. */
final class Advice {
  /** A cache gets advice once it loses at least one in this many of the blocks put into it. */
  private static final int TOLERABLE_LOSS = 10;

  private static final int SKEW = 5;

  /** The smallest partition that counts as skewed. A smaller one delays no stage. */
  private static final long MIN_SKEWED_BYTES = 1 << 20;

  private static final int MIN_SPILLS = 10;

  private static final String MORE_MEMORY =
      "Raise --executor-memory (" + Settings.EXECUTOR_MEMORY.key() + ")";
  private static final String PARTITIONS = "--partitions (" + Settings.PARTITIONS.key() + ")";

  private Advice() {}

  static List<String> on(
      List<Overview.Dataset> datasets,
      List<Overview.Shuffle> shuffles,
      Map<String, Long> counters) {
    return Stream.of(
            datasets.stream()
                .filter(Advice::isWasted)
                .max(comparingLong(Advice::lostUnread))
                .map(Advice::onCache),
            shuffles.stream()
                .filter(Advice::isSkewed)
                .max(comparingLong(shuffle -> requireNonNull(shuffle.partitions()).largest()))
                .map(Advice::onSkew),
            onSpills(
                counters.getOrDefault(Counter.SPILLS.key(), 0L),
                counters.getOrDefault(Counter.TASKS_RUN.key(), 0L)))
        .flatMap(Optional::stream)
        .map(text -> text.replaceAll("\\p{Cntrl}", " "))
        .toList();
  }

  private static long lostUnread(Overview.Dataset dataset) {
    return dataset.evictedUnread() + dataset.overflows();
  }

  private static boolean isWasted(Overview.Dataset dataset) {
    return dataset.level() != null
        && lostUnread(dataset) > 0
        && lostUnread(dataset) * TOLERABLE_LOSS >= Math.max(dataset.misses(), dataset.cached());
  }

  private static String onCache(Overview.Dataset dataset) {
    StorageLevel level = StorageLevel.valueOf(requireNonNull(dataset.level()));
    String alternative =
        level.keepsObjects() || !level.usesDisk()
            ? ", or use --level MEMORY_AND_DISK_SER (" + Settings.LEVEL.key() + ")"
            : "";
    List<String> losses = new ArrayList<>();
    if (dataset.overflows() > 0) {
      losses.add(blocks(dataset.overflows()) + " did not fit in memory");
    }
    if (dataset.evictedUnread() > 0) {
      losses.add(blocks(dataset.evictedUnread()) + " got evicted before being read");
    }
    return "In the cache '%s', %s. Such a block is %s when it is needed. %s%s."
        .formatted(
            dataset.name(),
            String.join(", and ", losses),
            level.usesDisk() ? "read from disk" : "computed again",
            level.usesOffHeap() ? "Raise " + Settings.OFF_HEAP_MEMORY.key() : MORE_MEMORY,
            alternative);
  }

  private static String blocks(long count) {
    return count == 1 ? "1 block" : count + " blocks";
  }

  private static boolean isSkewed(Overview.Shuffle shuffle) {
    Overview.Partitions sizes = shuffle.partitions();
    // Distrust an estimated median of zero: a sample misses partitions if maps write only a few.
    return sizes != null
        && (sizes.median() > 0 || !sizes.estimated())
        && sizes.largest() >= MIN_SKEWED_BYTES
        && sizes.largest() >= SKEW * sizes.median();
  }

  private static String onSkew(Overview.Shuffle shuffle) {
    Overview.Partitions sizes = requireNonNull(shuffle.partitions());
    String remedy =
        sizes.median() == 0
            ? "Most partitions are empty: there are too few keys for %s. Use a finer key, or fewer partitions."
            : "Raise %s; if a single key is the cause, combine its values or split it.";
    return "Partition %d of the shuffle '%s' has %s%s while the median is %s, so one task holds up its stage. %s"
        .formatted(
            sizes.largestPartition(),
            shuffle.name(),
            sizes.estimated() ? "about " : "",
            Sizes.format(sizes.largest()),
            Sizes.format(sizes.median()),
            remedy.formatted(PARTITIONS));
  }

  private static Optional<String> onSpills(long spills, long tasks) {
    return spills < Math.max(MIN_SPILLS, tasks)
        ? Optional.empty()
        : Optional.of(
            "Shuffle buffers filled up and spilled to disk %d times. %s or %s."
                .formatted(spills, MORE_MEMORY, PARTITIONS));
  }
}
