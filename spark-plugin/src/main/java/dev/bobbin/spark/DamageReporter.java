package dev.bobbin.spark;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.zip.CheckedInputStream;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.storage.BlockManagerId;

/** Reports a range that cannot be decoded to Spark's scheduler, so that its map runs again. */
final class DamageReporter {
  private DamageReporter() {}

  /** Throws Spark's {@link FetchFailedException}. */
  static RuntimeException report(
      ReadContext read, Range range, InputStream received, IOException cause) throws IOException {
    String message =
        "Partitions %d to %d of map %d of shuffle %d, from %s, are damaged%s: %s"
            .formatted(
                range.start(),
                range.end() - 1,
                range.map(),
                read.shuffle(),
                range.writer(),
                read.settings().hasChecksums && range.blocks().size() == 1
                    ? diagnose(read, range, received)
                    : "",
                cause.getMessage());
    throw SparkInternals.rethrow(
        new FetchFailedException(
            range.writer(),
            read.shuffle(),
            range.map(),
            range.mapIndex(),
            range.start(),
            message,
            cause));
  }

  /** Asks the node whether the damage happened on its disk or on the network. */
  private static String diagnose(ReadContext read, Range range, InputStream received)
      throws IOException {
    String algorithm = read.settings().checksumAlgorithm;
    CheckedInputStream checked =
        new CheckedInputStream(received, ShuffleChecksumHelper.getChecksumByAlgorithm(algorithm));
    checked.transferTo(OutputStream.nullOutputStream());
    BlockManagerId writer = range.writer();
    return " ("
        + read.env()
            .blockManager()
            .blockStoreClient()
            .diagnoseCorruption(
                writer.host(),
                writer.port(),
                writer.executorId(),
                read.shuffle(),
                range.map(),
                range.start(),
                checked.getChecksum().getValue(),
                algorithm)
        + ")";
  }
}
