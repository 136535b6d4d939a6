package dev.bobbin.spark.internal.read;

import static dev.bobbin.spark.internal.SparkSettings.checksumAlgorithmOf;
import static dev.bobbin.spark.internal.SparkSettings.isOn;
import static dev.bobbin.spark.internal.SparkSettings.number;
import static java.util.stream.Collectors.toMap;

import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.internal.config.package$;
import org.apache.spark.io.CompressionCodec$;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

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
  final @Nullable String checksumAlgorithm;
  final boolean allowsBatches;
  final int maxRetries;
  final Duration retryWait;

  /** The reason why only Spark's reader can honour the settings, or null. */
  final @Nullable String obstacle;

  /** The target size of a bundle. */
  final int bundleBytes;

  ReadSettings(SparkConf conf) {
    this.conf = conf;
    package$ keys = package$.MODULE$;
    maxBytesInFlight = number(conf, keys.REDUCER_MAX_SIZE_IN_FLIGHT()).longValue() << 20;
    maxRequestsInFlight = number(conf, keys.REDUCER_MAX_REQS_IN_FLIGHT()).intValue();
    maxBlocksPerAddress = number(conf, keys.REDUCER_MAX_BLOCKS_IN_FLIGHT_PER_ADDRESS()).intValue();
    maxFetchToMemory = number(conf, keys.MAX_REMOTE_BLOCK_SIZE_FETCH_TO_MEM()).longValue();
    checksumAlgorithm = checksumAlgorithmOf(conf);
    allowsBatches = !isOn(conf, keys.IO_ENCRYPTION_ENABLED());
    long maxBundleBytes = Math.min(maxFetchToMemory, MAX_BUNDLE_BYTES);
    bundleBytes = (int) Math.min(maxBytesInFlight / REQUESTS_PER_WINDOW, maxBundleBytes);
    TransportConf network =
        new TransportConf("shuffle", new MapConfigProvider(networkSettingsOf(conf)));
    maxRetries = network.maxIORetries();
    retryWait = Duration.ofMillis(network.ioRetryWaitTimeMs());
    obstacle = obstacleIn(conf);
  }

  private static Map<String, String> networkSettingsOf(SparkConf conf) {
    return Arrays.stream(conf.getAll()).collect(toMap(Tuple2::_1, Tuple2::_2));
  }

  private static @Nullable String obstacleIn(SparkConf conf) {
    package$ keys = package$.MODULE$;
    if (!isOn(conf, keys.SHUFFLE_SERVICE_ENABLED())) {
      return keys.SHUFFLE_SERVICE_ENABLED().key() + " is off";
    }
    // The first decodes blocks on trial. With the second, a map that runs again reuses its id.
    return Stream.of(keys.SHUFFLE_DETECT_CORRUPT_MEMORY(), keys.SHUFFLE_USE_OLD_FETCH_PROTOCOL())
        .filter(key -> isOn(conf, key))
        .findFirst()
        .map(key -> key.key() + " is on")
        .orElse(null);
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
}
