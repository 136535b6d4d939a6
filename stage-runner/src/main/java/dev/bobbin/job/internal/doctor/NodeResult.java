package dev.bobbin.job.internal.doctor;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The check of one node.
 *
 * @param sparkPorts how it serves Spark, in words, or null if it has not said
 * @param httpSecurity for each of MapReduce and Tez that it serves, the security in words
 */
record NodeResult(
    List<Finding> findings, @Nullable String sparkPorts, Map<String, String> httpSecurity) {
  static NodeResult of(Finding finding) {
    return new NodeResult(List.of(finding), null, Map.of());
  }
}
