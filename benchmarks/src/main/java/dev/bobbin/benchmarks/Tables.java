package dev.bobbin.benchmarks;

import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;

/** The rows as text. */
final class Tables {
  private Tables() {}

  static String markdown(List<Row> rows) {
    return rows.stream()
        .map(
            row ->
                String.format(
                    Locale.ROOT,
                    "| %-22s | %-8s | %18s | %18s | %-26s | %6s | %-11s |\n",
                    row.name(),
                    row.unit(),
                    figure(row.bobbin()),
                    figure(row.peer()),
                    row.against(),
                    digits(row.ratio()),
                    row.target() == 0
                        ? ""
                        : digits(row.target()) + (row.ratio() < row.target() ? ", missed" : "")))
        .collect(
            joining(
                "",
                String.format(
                    Locale.ROOT,
                    "| %-22s | %-8s | %18s | %18s | %-26s | %6s | %-11s |\n|---|---|--:|--:|---|--:|---|\n",
                    "Row",
                    "Unit",
                    "Bobbin",
                    "Peer",
                    "The peer is",
                    "Ratio",
                    "Target"),
                ""));
  }

  static String json(List<Row> rows) {
    return rows.stream()
        .map(
            row ->
                String.format(
                    Locale.ROOT,
                    "  {\"name\": \"%s\", \"bobbin\": %.4f, \"peer\": %.4f, \"unit\": \"%s\", \"ratio\": %.4f}",
                    row.name(),
                    row.bobbin().median(),
                    row.peer().median(),
                    row.unit(),
                    row.ratio()))
        .collect(joining(",\n", "[\n", "\n]\n"));
  }

  private static String figure(Row.Series series) {
    return digits(series.median()) + " ±" + Math.round(100 * series.spread()) + "%";
  }

  static String digits(double value) {
    BigDecimal rounded = new BigDecimal(value, new MathContext(3)).stripTrailingZeros();
    return value >= 1000
        ? String.format(Locale.ROOT, "%,d", rounded.longValue())
        : rounded.toPlainString();
  }
}
