package dev.bobbin.benchmarks;

import dev.bobbin.master.internal.page.Json;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.List;
import java.util.Locale;

/** Formats rows as Markdown or JSON. */
final class Tables {
  record JsonRow(String name, BigDecimal bobbin, BigDecimal peer, String unit, BigDecimal ratio) {}

  private Tables() {}

  static String markdown(List<Row> rows) {
    StringBuilder table =
        new StringBuilder(line("Row", "Unit", "Bobbin", "Peer", "The peer is", "Ratio", "Target"));
    table.append("|---|---|--:|--:|---|--:|---|\n");
    for (Row row : rows) {
      String missed = row.ratio() < row.target() ? ", missed" : "";
      String target = row.target() == 0 ? "" : digits(row.target()) + missed;
      String bobbin = figure(row.bobbin());
      String peer = figure(row.peer());
      table.append(
          line(row.name(), row.unit(), bobbin, peer, row.against(), digits(row.ratio()), target));
    }
    return table.toString();
  }

  private static String line(Object... cells) {
    return "| %-22s | %-8s | %18s | %18s | %-26s | %6s | %-11s |\n".formatted(cells);
  }

  static String json(List<Row> rows) {
    return Json.pretty(rows.stream().map(Tables::toJson).toList());
  }

  private static JsonRow toJson(Row row) {
    return new JsonRow(
        row.name(),
        rounded(row.bobbin().median()),
        rounded(row.peer().median()),
        row.unit(),
        rounded(row.ratio()));
  }

  private static BigDecimal rounded(double value) {
    return BigDecimal.valueOf(value).setScale(4, RoundingMode.HALF_UP);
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
