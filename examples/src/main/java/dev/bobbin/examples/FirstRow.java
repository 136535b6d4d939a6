package dev.bobbin.examples;

import static java.util.stream.Collectors.toSet;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Distinguishes a title, or a header with unfamiliar names, from the first edge of a file. */
final class FirstRow {
  /** How many leading rows, at most, are ignored when learning what the edges look like. */
  private static final int TITLE_ROWS = 10;

  private static final int JUDGED_COLUMNS = 3;

  private record Kind(int column, boolean number) {}

  private FirstRow() {}

  /** Returns whether the first row is shaped unlike the others, and shares no vertex with them. */
  static boolean isOutOfPlace(List<Row> rows, Optional<Separator> stated) {
    if (rows.size() < 2) {
      return false;
    }
    List<Row> body = rows.subList(Math.min(TITLE_ROWS, rows.size() / 2), rows.size());
    Separator separator = stated.orElseGet(() -> Columns.inferredFrom(body).separator());
    List<List<String>> edges = cut(body, separator).stream().filter(Row::isEdge).toList();
    if (edges.isEmpty()) {
      return false;
    }
    Predicate<List<String>> unlike = unlike(edges);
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

  /**
   * Returns a test for rows unlike the body: those with fewer cells than any row of the body, or
   * with a word or a number in a column where the body has none.
   */
  private static Predicate<List<String>> unlike(List<List<String>> body) {
    long fewest = body.stream().mapToLong(FirstRow::filled).min().orElseThrow();
    Set<Kind> kinds = body.stream().flatMap(FirstRow::kinds).collect(toSet());
    return cells ->
        !Row.isEdge(cells) || filled(cells) < fewest || !kinds(cells).allMatch(kinds::contains);
  }

  private static long filled(List<String> cells) {
    return cells.stream().limit(JUDGED_COLUMNS).filter(cell -> !cell.isEmpty()).count();
  }

  /** Classifies cells as words or numbers. A weight is left out, since any edge may have one. */
  private static Stream<Kind> kinds(List<String> cells) {
    return IntStream.range(0, Math.min(JUDGED_COLUMNS, cells.size()))
        .filter(column -> !cells.get(column).isEmpty())
        .mapToObj(column -> new Kind(column, Row.isNumber(cells.get(column))))
        .filter(kind -> kind.column() < 2 || !kind.number());
  }

  private static List<List<String>> cut(List<Row> rows, Separator separator) {
    return rows.stream().map(row -> separator.cut(row.text())).toList();
  }
}
