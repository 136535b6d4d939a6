package dev.bobbin.job.internal.schedule;

import dev.bobbin.protocol.internal.wire.Digest;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Stands for the records of a simulated block.
 *
 * @param digest of the tasks that went into them, each as often as it did
 * @param generations which run of each task or recipe among those is meant, if its runs differ
 */
record Provenance(long digest, Map<String, Integer> generations) {
  static Provenance of(String task, List<Provenance> inputs) {
    return new Provenance(
        task.hashCode()
            + inputs.stream().mapToLong(input -> input.digest * input.digest * 31).sum(),
        requireOneGeneration(task, inputs));
  }

  static Map<String, Integer> requireOneGeneration(String reader, List<Provenance> inputs) {
    Map<String, Integer> generations = new HashMap<>();
    for (Provenance input : inputs) {
      input.generations.forEach(
          (origin, run) -> {
            if (!generations.computeIfAbsent(origin, same -> run).equals(run)) {
              throw new AssertionError(
                  "Broken: generations never mix, for " + origin + " in " + reader);
            }
          });
    }
    return generations;
  }

  /** Unlike {@link #digest}, it tells generations apart. */
  Digest toWire() {
    return Lineages.digest(
        digest
            + generations.entrySet().stream()
                .mapToLong(
                    entry -> Objects.hash(entry.getKey()) * 1_000_003L * (entry.getValue() + 1))
                .sum());
  }

  Provenance asGeneration(String task, int attempt) {
    Map<String, Integer> more = new HashMap<>(generations);
    more.put(task, attempt);
    return new Provenance(digest, more);
  }
}
