package dev.bobbin.job.internal.doctor;

import java.util.Collection;
import java.util.List;

/**
 * What the doctor has found. It reaches the command as JSON, in the application's diagnostics.
 *
 * @param checked the running nodes that were asked for
 * @param healthy those of them without a problem
 * @param spark the ways in which they serve Spark, in words
 * @param mapreduce the ways in which they serve MapReduce and Tez, as sentences
 */
public record Checkup(
    int checked, int healthy, List<String> spark, List<String> mapreduce, List<Entry> findings) {
  /**
   * A finding and where it was made.
   *
   * @param nodes may be only the first of {@code count}
   */
  public record Entry(boolean problem, String text, String fix, int count, List<String> nodes) {
    public Entry(Finding finding, Collection<String> nodes, int maxNames) {
      this(
          finding.isProblem(),
          finding.text(),
          finding.fix(),
          nodes.size(),
          nodes.stream().limit(maxNames).toList());
    }
  }
}
