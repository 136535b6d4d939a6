package dev.bobbin.spark.internal;

import com.codahale.metrics.Counter;
import com.codahale.metrics.MetricRegistry;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.metrics.MetricsSystem;
import org.apache.spark.metrics.source.Source;

/** An executor's counters, as a source in Spark's metrics system. A batch counts as one block. */
public final class Counters implements Source {
  private final MetricRegistry registry = new MetricRegistry();
  private final AtomicBoolean registered = new AtomicBoolean();

  public final Counter requests = registry.counter("requests");
  public final Counter blocks = registry.counter("blocks");
  public final Counter decoders = registry.counter("decoders");
  public final Counter blocksLeftToSpark = registry.counter("blocksLeftToSpark");
  public final Counter retries = registry.counter("retries");
  public final Counter mergedBlocks = registry.counter("mergedBlocks");
  public final Counter readsMoved = registry.counter("readsMoved");
  public final Counter replicas = registry.counter("replicas");
  public final Counter replicasMissed = registry.counter("replicasMissed");
  public final Counter mapsWritten = registry.counter("mapsWritten");
  public final Counter mapsLeftToSpark = registry.counter("mapsLeftToSpark");

  /** Registers on first use, because Spark creates its metrics system after the shuffle manager. */
  public void registerOnce(MetricsSystem metrics) {
    if (registered.compareAndSet(false, true)) {
      metrics.registerSource(this);
    }
  }

  @Override
  public String sourceName() {
    return "Bobbin";
  }

  @Override
  public MetricRegistry metricRegistry() {
    return registry;
  }
}
