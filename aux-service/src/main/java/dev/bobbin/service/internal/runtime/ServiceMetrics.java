package dev.bobbin.service.internal.runtime;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.apache.hadoop.metrics2.lib.Interns.info;

import dev.bobbin.protocol.internal.DrainStatus;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.Traffic;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.output.Copier;
import dev.bobbin.service.internal.storage.NodeStorage;
import dev.bobbin.service.internal.storage.cache.CacheStats;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.hadoop.metrics2.MetricsCollector;
import org.apache.hadoop.metrics2.MetricsInfo;
import org.apache.hadoop.metrics2.MetricsRecordBuilder;
import org.apache.hadoop.metrics2.MetricsSource;
import org.apache.hadoop.metrics2.lib.MutableQuantiles;

/**
 * Publishes the service's counters to Hadoop's metrics system. Reading them touches no disk.
 *
 * <p>The shared server counts the failures of all fronts by status, so this is the one class below
 * the fronts that names a status.
 */
final class ServiceMetrics implements MetricsSource, AutoCloseable {
  private static final String CONTEXT = "bobbin";
  private static final int LARGEST_APPLICATIONS = 5;

  private static final Map<Status, MetricsInfo> FAILURES =
      Map.of(
          Status.BUSY, info("RefusedBusy", "Refusals at a bound of the server"),
          Status.QUOTA_EXCEEDED, info("RefusedQuota", "Refusals at an application's quota"),
          Status.NO_ROOM, info("RefusedNoRoom", "Refusals for full disks"),
          Status.INVALID_REQUEST, info("RefusedInvalid", "Malformed requests"),
          Status.UNSUPPORTED_VERSION, info("RefusedVersion", "Clients with no version in common"),
          Status.CORRUPT,
              info("ChecksumFailures", "Damaged uploads, messages, headers and indexes"),
          Status.UNAUTHENTICATED, info("AuthenticationFailures", "Callers without the secret"));

  final Traffic traffic;

  private final MutableQuantiles reads;
  private final MutableQuantiles writes;
  private final NodeStorage storage;
  private final Copier copier;
  private final Drain drain;
  private final Supplier<Map<String, Long>> diskUse;
  private final Supplier<RpcServer.Load> load;

  ServiceMetrics(
      Duration window,
      NodeStorage storage,
      Copier copier,
      Drain drain,
      Supplier<Map<String, Long>> diskUse,
      Supplier<RpcServer.Load> load) {
    this.storage = storage;
    this.copier = copier;
    this.drain = drain;
    this.diskUse = diskUse;
    this.load = load;
    int seconds = (int) window.toSeconds();
    reads =
        new MutableQuantiles("readLatency", "a request's first bytes", "calls", "micros", seconds);
    writes = new MutableQuantiles("writeLatency", "storing a block", "calls", "micros", seconds);
    traffic =
        new Traffic(
            nanos -> reads.add(NANOSECONDS.toMicros(nanos)),
            nanos -> writes.add(NANOSECONDS.toMicros(nanos)));
  }

  @Override
  public void getMetrics(MetricsCollector collector, boolean all) {
    Map<String, Long> used = diskUse.get();
    MetricsRecordBuilder record = collector.addRecord("Bobbin").setContext(CONTEXT);
    addTraffic(record);
    addLoad(record);
    addStorage(record, used);
    addDrain(record);
    List<Map.Entry<String, Long>> largestFirst = new ArrayList<>(used.entrySet());
    largestFirst.sort(Map.Entry.<String, Long>comparingByValue().reversed());
    MetricsInfo bytes =
        info("ApplicationDiskBytes", "What one of the largest applications has on the disks");
    for (int i = 0; i < Math.min(LARGEST_APPLICATIONS, used.size()); i++) {
      MetricsRecordBuilder own = collector.addRecord("Bobbin").setContext(CONTEXT);
      own.tag(info("Application", "Its id"), largestFirst.get(i).getKey());
      own.addGauge(bytes, largestFirst.get(i).getValue());
    }
  }

  private void addTraffic(MetricsRecordBuilder record) {
    record
        .addCounter(info("BytesIn", "Bytes of blocks received"), traffic.bytesIn())
        .addCounter(info("BytesOut", "Bytes of blocks sent"), traffic.bytesOut())
        .addCounter(info("BlocksIn", "Blocks, spills and map outputs stored"), traffic.blocksIn())
        .addCounter(info("BlocksOut", "Blocks sent"), traffic.blocksOut());
    new EnumMap<>(FAILURES)
        .forEach((status, metric) -> record.addCounter(metric, traffic.failures(status)));
    reads.snapshot(record, true);
    writes.snapshot(record, true);
  }

  private void addLoad(MetricsRecordBuilder record) {
    RpcServer.Load now = load.get();
    record
        .addGauge(info("Connections", "Open connections"), now.connections())
        .addGauge(info("Streams", "Calls under way"), now.streams())
        .addGauge(info("QueueDepth", "Calls that wait for a disk thread"), now.waitingSteps())
        .addGauge(info("BufferedBytes", "Bytes on their way in or out"), now.bufferedBytes());
  }

  private void addStorage(MetricsRecordBuilder record, Map<String, Long> used) {
    CacheStats files = storage.fileCacheStats();
    CacheStats indexes = storage.indexCacheStats();
    long diskBytes = used.values().stream().mapToLong(Long::longValue).sum();
    int unhealthy = storage.unhealthyDirs().size();
    record
        .addGauge(info("Applications", "Registered applications"), used.size())
        .addGauge(info("DiskBytes", "What all applications have on the disks"), diskBytes)
        .addGauge(info("UnwellDirs", "Local directories that take no blocks"), unhealthy)
        .addGauge(info("OpenFiles", "Files open for readers"), storage.openFileCount())
        .addCounter(info("FileCacheHits", "Reads of a file that was open"), files.hits())
        .addCounter(info("FileCacheMisses", "Reads that opened their file"), files.misses())
        .addCounter(info("IndexCacheHits", "Index pages found in memory"), indexes.hits())
        .addCounter(info("IndexCacheMisses", "Index pages read from disk"), indexes.misses());
  }

  private void addDrain(MetricsRecordBuilder record) {
    DrainStatus status = drain.status();
    long left = status.applications().stream().mapToLong(DrainStatus.Remainder::bytes).sum();
    record
        .addCounter(info("BytesCopied", "Bytes sent to other nodes"), copier.bytesSent())
        .addGauge(info("Draining", "1 while YARN decommissions it"), status.draining() ? 1 : 0)
        .addGauge(info("DrainBytesLeft", "What has yet to move"), status.draining() ? left : 0)
        .addGauge(info("Drained", "1 once it can be switched off"), status.isDrained() ? 1 : 0);
  }

  @Override
  public void close() {
    reads.stop();
    writes.stop();
  }
}
