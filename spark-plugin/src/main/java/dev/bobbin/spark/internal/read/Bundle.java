package dev.bobbin.spark.internal.read;

import java.util.List;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.DownloadFile;
import org.jspecify.annotations.Nullable;

/**
 * Ranges that lie end to end in one buffer or file. The bundle's owner releases it.
 *
 * @param download the temporary file that holds the bytes, if any
 */
@SuppressWarnings("ArrayRecordComponent") // Bundles are never compared.
record Bundle(
    List<Range> ranges, long[] lengths, ManagedBuffer bytes, @Nullable DownloadFile download) {
  static Bundle of(Range range, ManagedBuffer bytes, @Nullable DownloadFile download) {
    return new Bundle(List.of(range), new long[] {bytes.size()}, bytes, download);
  }

  void release() {
    bytes.release();
    if (download != null) {
      download.delete();
    }
  }
}
