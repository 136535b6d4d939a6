package dev.bobbin.examples;

import dev.bobbin.task.Line;
import java.util.List;
import java.util.regex.Pattern;

/** A line of an edge list, with a character for each byte. */
record Row(Line line, String text) {
  private static final Pattern QUOTED_CELL =
      Pattern.compile("(?<![^\\s,;|])\"(?:[^\"]++|\"\")*+\"(?![^\\s,;|])");
  private static final Pattern OPEN_QUOTE =
      Pattern.compile("(?:^|[\t,;|]) *+\"(?:[^\"]++|\"\")*+\\z");

  /** Matches a number, and also a date or a time, which are as common in a third column. */
  private static final Pattern NUMBER = Pattern.compile("[-+]?\\.?\\d[-+\\d.,:/eETZ]*+");

  static Row of(Line line) {
    return new Row(line, RawText.decode(line));
  }

  static boolean isNumber(String cell) {
    return NUMBER.matcher(cell).matches();
  }

  /** Returns whether the first two cells are filled. */
  static boolean isEdge(List<String> cells) {
    return cells.size() >= 2 && !cells.get(0).isEmpty() && !cells.get(1).isEmpty();
  }

  /** Returns the cells, cut at every blank, comma and semicolon. */
  List<String> words() {
    return Separator.ANY.cut(text);
  }

  boolean has(Separator separator) {
    return separator.occursIn(withoutQuotedCells());
  }

  /** Returns whether a quoted cell continues on the next line, which may belong to another task. */
  boolean hasOpenQuote() {
    return text.indexOf('"') >= 0 && OPEN_QUOTE.matcher(withoutQuotedCells()).find();
  }

  private String withoutQuotedCells() {
    return text.indexOf('"') < 0 ? text : QUOTED_CELL.matcher(text).replaceAll("_");
  }

  IllegalArgumentException refused(String reason, String remedy) {
    return new IllegalArgumentException(
        "%s: %s, but the line is \"%s\"%s"
            .formatted(
                line.position(), reason, line.text(), remedy.isEmpty() ? "" : ". " + remedy));
  }

  IllegalArgumentException ambiguous(String problem, String remedy) {
    return new IllegalArgumentException(
        "%s: \"%s\" %s. %s".formatted(line.position(), line.text(), problem, remedy));
  }
}
