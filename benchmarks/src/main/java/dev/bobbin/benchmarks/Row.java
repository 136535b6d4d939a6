package dev.bobbin.benchmarks;

import java.util.List;
import java.util.function.ToDoubleFunction;

/**
 * One comparison.
 *
 * @param unit one that ends in {@code /s} is a rate, and any other a cost
 * @param against what the peer's figure is
 * @param target the ratio to reach, or zero for a row that only informs
 */
record Row(String name, String unit, Series bobbin, Series peer, String against, double target) {
  /** The figure of each round. */
  record Series(List<Double> rounds) {
    static <T> Series of(List<T> samples, ToDoubleFunction<T> figure) {
      return new Series(samples.stream().map(figure::applyAsDouble).sorted().toList());
    }

    double median() {
      return (rounds.get((rounds.size() - 1) / 2) + rounds.get(rounds.size() / 2)) / 2;
    }

    /** Returns half the range, as a share of the median. */
    double spread() {
      return (rounds.get(rounds.size() - 1) - rounds.get(0))
          / 2
          / Math.max(Double.MIN_NORMAL, median());
    }
  }

  /** Above one means that Bobbin is ahead. */
  double ratio() {
    return unit.endsWith("/s") ? bobbin.median() / peer.median() : peer.median() / bobbin.median();
  }
}
