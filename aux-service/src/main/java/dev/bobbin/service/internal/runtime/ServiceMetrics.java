package dev.bobbin.service.internal.runtime;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.apache.hadoop.metrics2.lib.Interns.info;

import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.Traffic;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.storage.NodeStorage;
import java.time.Duration;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.hadoop.metrics2.MetricsCollector;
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

  final Traffic traffic;

  private final MutableQuantiles reads;
  private final MutableQuantiles writes;
  private final NodeStorage storage;
  private final Supplier<Map<String, Long>> diskUse;
  private final Supplier<RpcServer.Load> load;

  ServiceMetrics(
      Duration window,
      NodeStorage storage,
      Supplier<Map<String, Long>> diskUse,
      Supplier<RpcServer.Load> load) {
    this.storage = storage;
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
    used.entrySet().stream()
        .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
        .limit(LARGEST_APPLICATIONS)
        .forEach(
            application ->
                collector
                    .addRecord("Bobbin")
                    .setContext(CONTEXT)
                    .tag(info("Application", "Its id"), application.getKey())
                    .addGauge(
                        info(
                            "ApplicationDiskBytes",
                            "What one of the largest applications has on the disks"),
                        application.getValue()));
  }

  private void addTraffic(MetricsRecordBuilder record) {
    record
        .addCounter(info("BytesIn", "Bytes of blocks received"), traffic.bytesIn())
        .addCounter(info("BytesOut", "Bytes of blocks sent"), traffic.bytesOut())
        .addCounter(info("BlocksIn", "Blocks, spills and map outputs stored"), traffic.blocksIn())
        .addCounter(info("BlocksOut", "Blocks sent"), traffic.blocksOut())
        .addCounter(
            info("RefusedBusy", "Refusals at a bound of the server"), traffic.failures(Status.BUSY))
        .addCounter(
            info("RefusedQuota", "Refusals at an application's quota"),
            traffic.failures(Status.QUOTA_EXCEEDED))
        .addCounter(
            info("RefusedNoRoom", "Refusals for full disks"), traffic.failures(Status.NO_ROOM))
        .addCounter(
            info("RefusedInvalid", "Malformed requests"), traffic.failures(Status.INVALID_REQUEST))
        .addCounter(
            info("RefusedVersion", "Clients with no version in common"),
            traffic.failures(Status.UNSUPPORTED_VERSION))
        .addCounter(
            info("ChecksumFailures", "Damaged uploads, messages, headers and indexes"),
            traffic.failures(Status.CORRUPT))
        .addCounter(
            info("AuthenticationFailures", "Callers without the secret"),
            traffic.failures(Status.UNAUTHENTICATED));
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
    record
        .addGauge(info("Applications", "Registered applications"), used.size())
        .addGauge(
            info("DiskBytes", "What all applications have on the disks"),
            used.values().stream().mapToLong(Long::longValue).sum())
        .addGauge(
            info("UnwellDirs", "Local directories that take no blocks"),
            storage.unhealthyDirs().size())
        .addGauge(info("OpenFiles", "Files open for readers"), storage.openFileCount())
        .addCounter(
            info("FileCacheHits", "Reads of a file that was open"), storage.fileCacheStats().hits())
        .addCounter(
            info("FileCacheMisses", "Reads that opened their file"),
            storage.fileCacheStats().misses())
        .addCounter(
            info("IndexCacheHits", "Index pages found in memory"), storage.indexCacheStats().hits())
        .addCounter(
            info("IndexCacheMisses", "Index pages read from disk"),
            storage.indexCacheStats().misses());
  }

  @Override
  public void close() {
    reads.stop();
    writes.stop();
  }
}
