package dev.bobbin.spark.internal.copy;

import dev.bobbin.spark.internal.Node;
import dev.bobbin.spark.internal.SparkInternals;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.storage.StorageStatus;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.collection.immutable.$colon$colon;
import scala.collection.immutable.Nil$;

/**
 * Takes the executors off draining nodes, which Spark does not while a shuffle service is on. Each
 * gets no new task, and is killed once it is idle and its cached blocks have moved. An executor
 * that the driver kills costs no finished task.
 */
final class LeavingExecutors {
  private static final Logger LOG = LoggerFactory.getLogger(LeavingExecutors.class);

  /** How long an executor is kept for its cached blocks. No peer may have room for them. */
  private static final Duration MOVE_TIMEOUT = Duration.ofSeconds(60);

  /** The same while there is no peer. Its container may be what keeps one from starting. */
  private static final Duration PEER_TIMEOUT = Duration.ofMinutes(5);

  private static final Duration REQUEST_INTERVAL = Duration.ofSeconds(60);

  private final SparkContext context;
  private final CoarseGrainedSchedulerBackend backend;
  private final LongSupplier nanoClock;

  /** When each was decommissioned, or last gave up a cached block. */
  private final Map<String, Progress> leaving = new HashMap<>();

  private record Progress(int cachedBlocks, long since) {}

  private long mayRequestAt;

  /** How many executors were requested beyond a fixed number, and replace the next to be killed. */
  private int spares;

  LeavingExecutors(
      SparkContext context, CoarseGrainedSchedulerBackend backend, LongSupplier nanoClock) {
    this.context = context;
    this.backend = backend;
    this.nanoClock = nanoClock;
    mayRequestAt = nanoClock.getAsLong();
  }

  /**
   * Takes the next steps.
   *
   * @param executors those that have not been decommissioned
   * @param outputsNeedNode whether map outputs wait for a node to be copied to
   */
  void pass(List<BlockManagerId> executors, Predicate<Node> isDraining, boolean outputsNeedNode) {
    long now = nanoClock.getAsLong();
    boolean anyStays = false;
    for (BlockManagerId executor : executors) {
      String id = executor.executorId();
      if (!isDraining.test(Executors.nodeOf(executor))) {
        anyStays = true;
      } else if (!leaving.containsKey(id)) {
        String reason = "YARN is decommissioning " + executor.host();
        LOG.info("Executor {} gets no more tasks: {}", id, reason);
        // "Triggered by the executor" keeps Spark from telling it to move and exit by itself.
        backend.decommissionExecutor(
            id, new ExecutorDecommissionInfo(reason, Option.empty()), false, true);
        leaving.put(id, new Progress(Integer.MAX_VALUE, now));
      }
    }
    boolean blocksNeedPeer =
        !leaving.isEmpty() && killThoseThatAreDone(anyStays ? MOVE_TIMEOUT : PEER_TIMEOUT, now);
    boolean dynamic = context.conf().getBoolean("spark.dynamicAllocation.enabled", false);
    boolean wanted = dynamic ? outputsNeedNode || blocksNeedPeer : blocksNeedPeer && spares == 0;
    if (wanted && !anyStays && now - mayRequestAt >= 0) {
      mayRequestAt = now + REQUEST_INTERVAL.toNanos();
      LOG.info("Requesting an executor, so that a draining node's data has a place to go");
      // An idle job's target may have fallen to zero, and those that leave count against it.
      backend.requestExecutors(dynamic ? leaving.size() + 1 : 1);
      spares += dynamic ? 0 : 1;
    }
  }

  /** Returns whether any executor is being kept for its cached blocks. */
  private boolean killThoseThatAreDone(Duration timeout, long now) {
    Set<String> alive = new HashSet<>();
    boolean anyKept = false;
    for (StorageStatus status : context.env().blockManager().master().getStorageStatus()) {
      String id = status.blockManagerId().executorId();
      Progress progress = leaving.get(id);
      if (progress == null) {
        continue;
      }
      alive.add(id);
      int blocks = status.rddBlocks().size();
      if (blocks != progress.cachedBlocks()) {
        progress = new Progress(blocks, now);
        leaving.put(id, progress);
      }
      if (blocks > 0 && (now - progress.since() < timeout.toNanos() || hasCheckpoint(status))) {
        anyKept = true;
      } else if (killIfIdle(id) && spares > 0) {
        spares--;
      }
    }
    leaving.keySet().retainAll(alive);
    return anyKept;
  }

  /** Returns whether an executor has a block of a local checkpoint, which nothing can compute. */
  private boolean hasCheckpoint(StorageStatus status) {
    return status
        .rddBlocks()
        .keysIterator()
        .exists(
            block ->
                context
                    .getPersistentRDDs()
                    .get(((RDDBlockId) block).rddId())
                    .exists(rdd -> rdd.isLocallyCheckpointed()));
  }

  @SuppressWarnings("unchecked") // Scala's empty list is one of any type.
  private boolean killIfIdle(String executor) {
    var empty = (scala.collection.immutable.List<String>) (Object) Nil$.MODULE$;
    boolean lowersTarget = spares > 0;
    return !SparkInternals.callForList(
            String.class,
            backend,
            "killExecutors",
            new $colon$colon<>(executor, empty),
            lowersTarget,
            false,
            false)
        .isEmpty();
  }
}
