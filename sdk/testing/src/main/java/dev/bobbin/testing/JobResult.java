package dev.bobbin.testing;

import java.util.List;
import java.util.Map;

/** What a job that succeeded has to show. */
public final class JobResult {
  private final String output;
  private final String log;
  private final Map<String, Long> counters;

  JobResult(String output, String log, Map<String, Long> counters) {
    this.output = output;
    this.log = log;
    this.counters = Map.copyOf(counters);
  }

  /**
   * Returns the lines that it printed, read as UTF-8. Without {@code --out}, its output is among
   * them.
   */
  public List<String> lines() {
    return output.lines().toList();
  }

  /** Returns its progress, notices, summary and advice, as the command shows them. */
  public String log() {
    return log;
  }

  /** Returns its counters, by the keys of {@code --report}. */
  public Map<String, Long> counters() {
    return counters;
  }
}
