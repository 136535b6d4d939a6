package dev.bobbin.examples;

import dev.bobbin.task.Line;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A line of an edge list. */
record Edge(String source, String target) {
  /** A name between double quotes, as a spreadsheet saves it, or else a plain one. */
  private static final String NAME =
      "(?:\"((?:[^\"]++|\"\")++)\"(?![^\\s,;])|((?!\"\"(?![^\\s,;]))[^\\s,;]++))";

  private static final Pattern COLUMNS =
      Pattern.compile("\\s*+(?!#)(?>" + NAME + ")\\s*+[,;]?+\\s*+" + NAME);

  /** A comment, or a line with only separators, as a spreadsheet saves an empty row. */
  private static final Pattern NO_EDGE = Pattern.compile("(?:[\\s,;]|\"\")*+(#|\\z)");

  /**
   * Columns are split by blanks, a comma or a semicolon, and those after the second are ignored.
   */
  static Optional<Edge> parse(Line line) {
    String text = Names.on(line);
    Matcher columns = COLUMNS.matcher(text);
    if (columns.lookingAt()) {
      return Optional.of(new Edge(name(columns, 1), name(columns, 3)));
    } else if (NO_EDGE.matcher(text).lookingAt()) {
      return Optional.empty();
    }
    throw new IllegalArgumentException(
        line.position() + ": an edge needs two columns, but the line is \"" + line.text() + "\"");
  }

  private static String name(Matcher columns, int quoted) {
    return columns.group(quoted) == null
        ? columns.group(quoted + 1)
        : columns.group(quoted).replace("\"\"", "\"");
  }
}
