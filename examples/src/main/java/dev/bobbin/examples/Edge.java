package dev.bobbin.examples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bobbin.task.Line;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A line of an edge list. */
record Edge(String source, String target) {
  private static final Pattern COLUMNS =
      Pattern.compile("\\s*+([^\\s,;#][^\\s,;]*+)\\s*+[,;]?+\\s*+([^\\s,;]++)");

  /** A comment, or a line with only separators, as a spreadsheet saves an empty row. */
  private static final Pattern NO_EDGE = Pattern.compile("[\\s,;]*+(#|\\z)");

  /**
   * Columns are split by blanks, a comma or a semicolon, and those after the second are ignored.
   */
  static Optional<Edge> parse(Line line) {
    String text = new String(line.bytes(), ISO_8859_1);
    Matcher columns = COLUMNS.matcher(text);
    if (columns.lookingAt()) {
      return Optional.of(new Edge(columns.group(1), columns.group(2)));
    } else if (NO_EDGE.matcher(text).lookingAt()) {
      return Optional.empty();
    }
    throw new IllegalArgumentException(
        line.position() + ": an edge needs two columns, but the line is \"" + line.text() + "\"");
  }
}
