package dev.bobbin.examples;

import static java.util.stream.Collectors.toSet;

import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Distinguishes a total, a row count or a note from an edge. A task does not know which row is its
 * file's last, so a row is judged by its shape, wherever it is.
 */
final class Footers {
  /** If more rows than this follow the last numeric edge, they are named vertices, not a footer. */
  private static final int MAX_ROWS = 10;

  private static final Pattern SUMMARY =
      Pattern.compile(
          String.join(
              "|",
              "(?:grand |sub)?(?:total|sum|count)(?: rows| edges)?[\\s\\p{Punct}]++\\d[\\s\\p{Punct}\\d]*+\\z",
              "(?:total|count|rows|edges|source|notes?): ",
              "\\d[\\d,.]*+ (?:rows?|records?|edges?)(?:[)\\]]| selected| affected| in set| x |[\\s,;.\"]*+\\z)"),
          Pattern.CASE_INSENSITIVE);

  private final Separator separator;
  private final boolean numbered;
  private final Set<String> vertices;

  /** Learns from a file's first rows, which may include its footer. */
  Footers(List<Row> sample, Separator separator) {
    this.separator = separator;
    int edges = (int) sample.stream().takeWhile(row -> Columns.isNumbered(cells(row))).count();
    List<Row> rest = sample.subList(edges, sample.size());
    numbered =
        edges > 0
            && rest.size() <= Math.min(MAX_ROWS, edges)
            && rest.stream().noneMatch(row -> Columns.isNumbered(cells(row)));
    vertices =
        sample.stream()
            .filter(row -> !looksLikeFooter(row))
            .flatMap(row -> cells(row).stream().limit(2))
            .collect(toSet());
  }

  /** Returns whether the row is shaped like a footer, and its first word is no known vertex. */
  boolean isFooter(Row row) {
    return looksLikeFooter(row)
        && cells(row).stream()
            .filter(cell -> !Row.isNumber(cell))
            .limit(1)
            .noneMatch(vertices::contains);
  }

  private boolean looksLikeFooter(Row row) {
    String text = row.text();
    int start = 0;
    while (start < text.length() && " \t,;\"([+-.".indexOf(text.charAt(start)) >= 0) {
      start++;
    }
    return (numbered && (start == text.length() || !Character.isDigit(text.charAt(start))))
        || SUMMARY.matcher(text).region(start, text.length()).lookingAt();
  }

  private List<String> cells(Row row) {
    return separator.cut(row.text());
  }
}
