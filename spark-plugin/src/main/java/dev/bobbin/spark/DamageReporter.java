package dev.bobbin.spark;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.zip.CheckedInputStream;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.storage.BlockManagerId;

/** Reports a range that cannot be decoded to Spark's scheduler, so that its map runs again. */
final class DamageReporter {
  private DamageReporter() {}

  /** Throws Spark's {@link FetchFailedException}. */
  static RuntimeException report(
      ReadContext read, Range range, InputStream received, IOException cause) throws IOException {
    boolean diagnosable = read.settings().hasChecksums && range.blocks().size() == 1;
    String diagnosis = diagnosable ? " (" + diagnose(read, range, received) + ")" : "";
    int shuffle = read.shuffle();
    String blocks =
        "Partitions %d to %d of map %d of shuffle %d"
            .formatted(range.start(), range.end() - 1, range.map(), shuffle);
    String message =
        blocks
            + ", from "
            + range.writer()
            + ", are damaged"
            + diagnosis
            + ": "
            + cause.getMessage();
    throw SparkInternals.rethrow(
        new FetchFailedException(
            range.writer(), shuffle, range.map(), range.mapIndex(), range.start(), message, cause));
  }

  /** Asks the node whether the damage happened on its disk or on the network. */
  private static Cause diagnose(ReadContext read, Range range, InputStream received)
      throws IOException {
    String algorithm = read.settings().checksumAlgorithm;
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
