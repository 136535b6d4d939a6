package dev.bobbin.spark.internal.read;

import java.util.List;

/**
 * Ranges that are asked of one node at once.
 *
 * @param estimate the sum of the ranges' estimates
 */
record Request(NodeQueue source, Kind kind, List<Range> ranges, long estimate) {
  enum Kind {
    /** Bobbin's own request, for ranges of any executors. */
    BUNDLE,
    /** Spark's request, for ranges of one executor. */
    BLOCKS,
    /** Spark's request for one range, which is written to a temporary file as it arrives. */
    DOWNLOAD
  }
}
