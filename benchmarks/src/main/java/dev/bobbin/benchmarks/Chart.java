package dev.bobbin.benchmarks;

import java.util.List;
import java.util.Locale;

/** Draws a bar for each ratio to Spark that has a target, on a logarithmic scale. */
final class Chart {
  private static final int PARITY_X = 190;
  private static final int PIXELS_PER_DOUBLING = 90;
  private static final int ROW_HEIGHT = 24;
  private static final int TOP = 40;

  private Chart() {}

  static String svg(List<Row> all) {
    List<Row> rows =
        all.stream().filter(row -> row.target() > 0 && row.against().startsWith("Spark")).toList();
    int bottom = TOP + ROW_HEIGHT * rows.size();
    StringBuilder svg =
        new StringBuilder(
            format(
                """
        <svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="13">
        <rect width="100%%" height="100%%" fill="white"/>
        <text x="10" y="22" font-weight="bold">Bobbin against Spark 4.3.0: times as fast</text>
        """,
                bottom + 28));
    for (int ratio = 1; ratio <= 32; ratio *= 2) {
      svg.append(
          format(
              "<path d=\"M%d %dV%d\" stroke=\"%s\"/><text x=\"%1$d\" y=\"%d\" text-anchor=\"middle\">%d×</text>\n",
              x(ratio), TOP - 4, bottom, ratio == 1 ? "#333" : "#ddd", bottom + 18, ratio));
    }
    for (int i = 0; i < rows.size(); i++) {
      Row row = rows.get(i);
      int y = TOP + ROW_HEIGHT * i;
      int end = x(row.ratio());
      svg.append(
          format(
              "<text x=\"10\" y=\"%d\">%s</text><rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"16\" fill=\"#2a6f97\"/><text x=\"%d\" y=\"%1$d\">%s</text>\n",
              y + 13,
              row.name(),
              Math.min(PARITY_X, end),
              y,
              Math.abs(end - PARITY_X),
              Math.max(PARITY_X, end) + 6,
              Tables.digits(row.ratio())));
    }
    return svg.append("</svg>\n").toString();
  }

  private static int x(double ratio) {
    return PARITY_X + (int) (PIXELS_PER_DOUBLING * Math.log(ratio) / Math.log(2));
  }

  @com.google.errorprone.annotations.FormatMethod
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
