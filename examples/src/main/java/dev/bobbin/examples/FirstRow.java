package dev.bobbin.examples;

import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Tells a title, or column names that are not known, from the first edge of a file. */
final class FirstRow {
  /** The most rows that are left out when judging what the edges look like. */
  private static final int TITLE_ROWS = 10;

  private FirstRow() {}

  /**
   * Returns whether the first row is shaped unlike the later ones, and names no vertex of theirs.
   */
  static boolean isOutOfPlace(List<Row> rows, Optional<Separator> stated) {
    if (rows.size() < 2) {
      return false;
    }
    List<Row> body = rows.subList(Math.min(TITLE_ROWS, rows.size() / 2), rows.size());
    Separator separator = stated.orElseGet(() -> Columns.inferredFrom(body).separator());
    Predicate<List<String>> unlike = unlike(cut(body, separator));
    List<List<String>> cells = cut(rows, separator);
    List<String> words = rows.get(0).words();
    if (!unlike.test(cells.get(0)) || Columns.isNumbered(words) || Columns.hasRemark(words)) {
      return false;
    }
    boolean plainEdge = words.size() == 2 || (words.size() == 3 && Row.isNumber(words.get(2)));
    List<String> names =
        (plainEdge ? words : cells.get(0))
            .stream().limit(2).filter(name -> !Row.isNumber(name)).toList();
    return cells.stream()
        .skip(1)
        .filter(unlike.negate())
        .flatMap(row -> row.stream().limit(2))
        .noneMatch(names::contains);
  }

  /** A row is unlike the body if it is cut elsewhere, or has a word where the body has none. */
  private static Predicate<List<String>> unlike(List<List<String>> body) {
    int[] wordless =
        IntStream.range(0, 3)
            .filter(column -> body.stream().noneMatch(cells -> hasWord(cells, column)))
            .toArray();
    return cells ->
        !Row.isEdge(cells) || IntStream.of(wordless).anyMatch(column -> hasWord(cells, column));
  }

  private static boolean hasWord(List<String> cells, int column) {
    return column < cells.size()
        && !cells.get(column).isEmpty()
        && !Row.isNumber(cells.get(column));
  }

  private static List<List<String>> cut(List<Row> rows, Separator separator) {
    return rows.stream().map(row -> separator.cut(row.text())).toList();
  }
}
