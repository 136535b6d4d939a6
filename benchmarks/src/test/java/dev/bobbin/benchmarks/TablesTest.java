package dev.bobbin.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class TablesTest {
  private static final List<Row> ROWS =
      List.of(Row.ofSeconds("sort", List.of(List.of(3e7), List.of(2e7)), 1, "Spark", 2));

  @Test
  void jsonHasFourDecimalsAndNoExponent() {
    assertThat(Tables.json(ROWS))
        .isEqualToIgnoringWhitespace(
            """
            [{"name": "sort", "bobbin": 30000000.0000, "peer": 20000000.0000,
              "unit": "s", "ratio": 0.6667}]
            """);
  }

  @Test
  void markdownSaysWhichTargetsAreMissed() {
    assertThat(Tables.markdown(ROWS))
        .isEqualToIgnoringWhitespace(
            """
            | Row | Unit | Bobbin | Peer | The peer is | Ratio | Target |
            |---|---|--:|--:|---|--:|---|
            | sort | s | 30,000,000 ±0% | 20,000,000 ±0% | Spark | 0.667 | 2, missed |
            """);
  }
}
