package dev.bobbin.spark;

import org.apache.spark.SparkConf;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.internal.config.package$;
import org.apache.spark.io.CompressionCodec$;

/** Spark's settings for reading a shuffle, with the defaults of the version that runs. */
final class ReadSettings {
  /** How many requests share the bytes in flight. Spark's own reader uses the same number. */
  private static final int REQUESTS_PER_WINDOW = 5;

  private static final long MAX_BUNDLE_BYTES = 256 << 20;

  private final SparkConf conf;
  final long maxBytesInFlight;
  final int maxRequestsInFlight;
  final int maxBlocksPerAddress;
  final long maxFetchToMemory;
  final int maxAttemptsWithoutMemory;
  final boolean detectsDamage;
  final boolean hasChecksums;
  final String checksumAlgorithm;
  final boolean allowsBatches;

  /** Whether a map that runs again reuses its id, which rules out bundles. */
  final boolean reusesMapIds;

  /** Whether blocks are test-decoded and refetched if damaged, which only Spark's reader does. */
  final boolean detectsDamageEarly;

  /** The target size of a bundle. */
  final int bundleBytes;

  ReadSettings(SparkConf conf) {
    this.conf = conf;
    package$ keys = package$.MODULE$;
    maxBytesInFlight = number(conf, keys.REDUCER_MAX_SIZE_IN_FLIGHT()).longValue() << 20;
    maxRequestsInFlight = number(conf, keys.REDUCER_MAX_REQS_IN_FLIGHT()).intValue();
    maxBlocksPerAddress = number(conf, keys.REDUCER_MAX_BLOCKS_IN_FLIGHT_PER_ADDRESS()).intValue();
    maxFetchToMemory = number(conf, keys.MAX_REMOTE_BLOCK_SIZE_FETCH_TO_MEM()).longValue();
    maxAttemptsWithoutMemory = number(conf, keys.SHUFFLE_MAX_ATTEMPTS_ON_NETTY_OOM()).intValue();
    detectsDamage = isOn(conf, keys.SHUFFLE_DETECT_CORRUPT());
    detectsDamageEarly = isOn(conf, keys.SHUFFLE_DETECT_CORRUPT_MEMORY());
    hasChecksums = isOn(conf, keys.SHUFFLE_CHECKSUM_ENABLED());
    checksumAlgorithm = conf.get(keys.SHUFFLE_CHECKSUM_ALGORITHM());
    reusesMapIds = isOn(conf, keys.SHUFFLE_USE_OLD_FETCH_PROTOCOL());
    allowsBatches = !isOn(conf, keys.IO_ENCRYPTION_ENABLED());
    long maxBundleBytes = Math.min(maxFetchToMemory, MAX_BUNDLE_BYTES);
    bundleBytes = (int) Math.min(maxBytesInFlight / REQUESTS_PER_WINDOW, maxBundleBytes);
  }

  /**
   * Returns whether compressed blocks can be decoded end to end. The constructor cannot tell, as an
   * application's own codec may not be on the class path by then.
   */
  boolean codecConcatenates() {
    CompressionCodec$ codecs = CompressionCodec$.MODULE$;
    return !isOn(conf, package$.MODULE$.SHUFFLE_COMPRESS())
        || codecs.supportsConcatenationOfSerializedStreams(codecs.createCodec(conf));
  }

  private static Number number(SparkConf conf, ConfigEntry<Object> key) {
    return (Number) conf.get(key);
  }

  private static boolean isOn(SparkConf conf, ConfigEntry<Object> key) {
    return (Boolean) conf.get(key);
  }
}
