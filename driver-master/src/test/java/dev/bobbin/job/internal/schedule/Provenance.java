package dev.bobbin.job.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Stands for the records of a simulated block.
 *
 * @param digest of the tasks that went into them, each as often as it did
 * @param generations the attempt of each task among those that is not deterministic
 */
record Provenance(long digest, Map<String, Integer> generations) {
  static Provenance of(String task, List<Provenance> inputs) {
    Map<String, Integer> generations = new HashMap<>();
    long digest = task.hashCode();
    for (Provenance input : inputs) {
      digest += input.digest * input.digest * 31;
      input.generations.forEach(
          (origin, attempt) ->
              assertThat(generations.computeIfAbsent(origin, same -> attempt))
                  .as("generations never mix: %s in %s", origin, task)
                  .isEqualTo(attempt));
    }
    return new Provenance(digest, generations);
  }

  Provenance asGeneration(String task, int attempt) {
    Map<String, Integer> more = new HashMap<>(generations);
    more.put(task, attempt);
    return new Provenance(digest, more);
  }
}
