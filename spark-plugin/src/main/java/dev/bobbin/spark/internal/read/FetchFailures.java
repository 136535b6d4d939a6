package dev.bobbin.spark.internal.read;

import dev.bobbin.spark.internal.SparkInternals;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.zip.CheckedInputStream;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.storage.BlockManagerId;

/** Throws Spark's {@link FetchFailedException}, so that the scheduler runs a range's map again. */
final class FetchFailures {
  private FetchFailures() {}

  static RuntimeException unreadable(ReadContext read, Range range, Throwable cause) {
    // An interrupt closes files, and must not make a map look lost.
    read.context().killTaskIfInterrupted();
    return report(read, range, "cannot be read", cause);
  }

  static RuntimeException damaged(
      ReadContext read, Range range, InputStream received, IOException cause) throws IOException {
    String algorithm = read.settings().checksumAlgorithm;
    String diagnosis =
        algorithm == null || range.isBatch()
            ? ""
            : " (" + diagnose(read, range, received, algorithm) + ")";
    return report(read, range, "are damaged" + diagnosis, cause);
  }

  private static RuntimeException report(
      ReadContext read, Range range, String problem, Throwable cause) {
    int shuffle = read.shuffle();
    BlockManagerId writer = range.writer();
    String message =
        "Partitions %d to %d of map %d of shuffle %d, from %s, %s: %s"
            .formatted(
                range.start(), range.end() - 1, range.map(), shuffle, writer, problem, cause);
    throw SparkInternals.rethrow(
        new FetchFailedException(
            range.listed(), shuffle, range.map(), range.mapIndex(), range.start(), message, cause));
  }

  /** Asks the node whether the damage happened on its disk or on the network. */
  private static Cause diagnose(
      ReadContext read, Range range, InputStream received, String algorithm) throws IOException {
    CheckedInputStream checked =
        new CheckedInputStream(received, ShuffleChecksumHelper.getChecksumByAlgorithm(algorithm));
    checked.transferTo(OutputStream.nullOutputStream());
    BlockManagerId writer = range.writer();
    long checksum = checked.getChecksum().getValue();
    BlockStoreClient client = read.env().blockManager().blockStoreClient();
    return client.diagnoseCorruption(
        writer.host(),
        writer.port(),
        writer.executorId(),
        read.shuffle(),
        range.map(),
        range.start(),
        checksum,
        algorithm);
  }
}
