package dev.bobbin.testing;

import java.util.List;
import java.util.Map;

/** The output, log and counters of a job that succeeded. */
public final class JobResult {
  private final String output;
  private final String log;
  private final Map<String, Long> counters;

  JobResult(String output, String log, Map<String, Long> counters) {
    this.output = output;
    this.log = log;
    this.counters = Map.copyOf(counters);
  }

  /** Returns the printed lines, as UTF-8. Without {@code --out}, they include the job's output. */
  public List<String> lines() {
    return output.lines().toList();
  }

  /** Returns the job's progress, notices, summary and advice, as the command shows them. */
  public String log() {
    return log;
  }

  /** Returns the job's counters, by the keys of {@code --report}. */
  public Map<String, Long> counters() {
    return counters;
  }
}
