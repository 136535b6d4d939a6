package dev.bobbin.spark;

import com.codahale.metrics.Counter;
import com.codahale.metrics.MetricRegistry;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.metrics.MetricsSystem;
import org.apache.spark.metrics.source.Source;

/** An executor's counters, as a source in Spark's metrics system. A batch counts as one block. */
final class Counters implements Source {
  private final MetricRegistry registry = new MetricRegistry();
  private final AtomicBoolean registered = new AtomicBoolean();

  final Counter requests = registry.counter("requests");
  final Counter blocks = registry.counter("blocks");
  final Counter decoders = registry.counter("decoders");
  final Counter blocksLeftToSpark = registry.counter("blocksLeftToSpark");

  /** Registers on first use, because Spark creates its metrics system after the shuffle manager. */
  void registerOnce(MetricsSystem metrics) {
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
