package dev.bobbin.spark.internal.write;

import static dev.bobbin.spark.internal.SparkSettings.checksumAlgorithmOf;
import static dev.bobbin.spark.internal.SparkSettings.isOn;
import static dev.bobbin.spark.internal.SparkSettings.number;

import java.util.Locale;
import java.util.function.Supplier;
import java.util.zip.Checksum;
import org.apache.spark.SparkConf;
import org.apache.spark.internal.config.package$;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO;
import org.jspecify.annotations.Nullable;

/** Spark's settings for writing a shuffle, with the defaults of the version that runs. */
final class WriteSettings {
  private final @Nullable Supplier<BlockEncoder> encoders;
  private final @Nullable String checksumAlgorithm;

  WriteSettings(SparkConf conf) {
    package$ keys = package$.MODULE$;
    boolean writesPlainFiles =
        !isOn(conf, keys.IO_ENCRYPTION_ENABLED())
            && conf.get(keys.SHUFFLE_IO_PLUGIN_CLASS())
                .equals(LocalDiskShuffleDataIO.class.getName());
    encoders = writesPlainFiles ? encodersOf(conf) : null;
    checksumAlgorithm = checksumAlgorithmOf(conf);
  }

  private static @Nullable Supplier<BlockEncoder> encodersOf(SparkConf conf) {
    package$ keys = package$.MODULE$;
    if (!isOn(conf, keys.SHUFFLE_COMPRESS())) {
      return PlainEncoder::new;
    }
    int lz4Block = number(conf, keys.IO_COMPRESSION_LZ4_BLOCKSIZE()).intValue();
    int snappyBlock = number(conf, keys.IO_COMPRESSION_SNAPPY_BLOCKSIZE()).intValue();
    int zstdLevel = number(conf, keys.IO_COMPRESSION_ZSTD_LEVEL()).intValue();
    // Values that the libraries refuse or correct are left to Spark's writer.
    return switch (conf.get(keys.IO_COMPRESSION_CODEC()).toLowerCase(Locale.ROOT)) {
      case "lz4", "org.apache.spark.io.lz4compressioncodec" ->
          lz4Block >= 64 && lz4Block <= 32 << 20 ? () -> new Lz4Encoder(lz4Block) : null;
      case "snappy", "org.apache.spark.io.snappycompressioncodec" ->
          snappyBlock >= 1 << 10 ? () -> new SnappyEncoder(snappyBlock) : null;
      case "zstd", "org.apache.spark.io.zstdcompressioncodec" ->
          conf.contains("spark.io.compression.zstd.strategy")
              ? null
              : () -> new ZstdEncoder(zstdLevel);
      default -> null;
    };
  }

  /** Returns a source of encoders, or null if only Spark's writer can honour the settings. */
  @Nullable Supplier<BlockEncoder> encoders() {
    return encoders;
  }

  /** Returns the checksum for Spark's checksum files, or null if the job writes none. */
  @Nullable Checksum newChecksum() {
    return checksumAlgorithm == null
        ? null
        : ShuffleChecksumHelper.getChecksumByAlgorithm(checksumAlgorithm);
  }
}
