package dev.bobbin.service.internal.output;

import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;

/**
 * Reads map outputs by partition, whichever way they are stored: in the service's own files ({@link
 * OwnOutputs}), in a merged file ({@link MergedStore}), or in files that an application wrote
 * ({@link ForeignOutputs}). The fronts and the merger read through it.
 *
 * <p>Every call may wait for a disk, and may be repeated. {@link
 * dev.bobbin.protocol.internal.FailureKind} says what a failure proves about the data.
 *
 * @param <K> the id of a map output in this source
 */
public interface MapOutputSource<K> {
  /**
   * Opens partitions {@code start} until {@code end} as one range, which the caller closes. A
   * merged output is not contiguous, so it can be opened only one partition at a time.
   */
  FileRange open(K output, int start, int end) throws IOException;

  /** Adds the lengths of an output's partitions, from {@code first} on, to {@code totals}. */
  void addSizes(K output, int first, long[] totals) throws IOException;
}
