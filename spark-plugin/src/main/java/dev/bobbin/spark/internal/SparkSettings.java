package dev.bobbin.spark.internal;

import org.apache.spark.SparkConf;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.internal.config.package$;
import org.jspecify.annotations.Nullable;

/** Reads Spark's typed settings, whose Scala primitives Java sees as objects. */
public final class SparkSettings {
  private SparkSettings() {}

  public static Number number(SparkConf conf, ConfigEntry<Object> key) {
    return (Number) conf.get(key);
  }

  public static boolean isOn(SparkConf conf, ConfigEntry<Object> key) {
    return (Boolean) conf.get(key);
  }

  /** Returns the algorithm of Spark's checksum files, or null if the job writes none. */
  public static @Nullable String checksumAlgorithmOf(SparkConf conf) {
    package$ keys = package$.MODULE$;
    return isOn(conf, keys.SHUFFLE_CHECKSUM_ENABLED())
        ? conf.get(keys.SHUFFLE_CHECKSUM_ALGORITHM())
        : null;
  }
}
