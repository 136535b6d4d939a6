package dev.bobbin.benchmarks.spark;

import dev.bobbin.benchmarks.work.CachedRow;
import org.apache.spark.SparkConf;

/** Spark's best case: Kryo, with its classes registered and no tracking of references. */
final class SparkSettings {
  private SparkSettings() {}

  static SparkConf withKryo(String name) {
    return new SparkConf()
        .setAppName(name)
        .set("spark.ui.enabled", "false")
        .set("spark.kryo.referenceTracking", "false")
        .registerKryoClasses(new Class<?>[] {CachedRow.class, byte[].class, String[].class});
  }
}
