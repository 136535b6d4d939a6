package dev.bobbin.examples;

import static dev.bobbin.examples.Separator.ANY;
import static dev.bobbin.examples.Separator.BLANK;
import static dev.bobbin.examples.Separator.COMMA;
import static dev.bobbin.examples.Separator.SEMICOLON;
import static dev.bobbin.examples.Separator.TAB;

import dev.bobbin.storage.Records;
import dev.bobbin.task.Line;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the edges in one split of a file. The layout is taken from the file's first rows, which the
 * task of every split reads for itself, so that all agree wherever the splits fall.
 */
final class EdgeList {
  private static final int SAMPLE_ROWS = 1000;
  private static final int SAMPLE_BYTES = 1 << 20;
  private static final int ROWS_ABOVE_HEADER = 20;

  /** Matches a comment's start, or a row of only separators: a spreadsheet's empty row. */
  private static final Pattern NO_EDGE = Pattern.compile("(?:[\\s,;]|\"\")*+([#%]|\\z)");

  /** Matches a name from a URL that starts with a percent escape, and so is not a comment. */
  private static final Pattern ESCAPE =
      Pattern.compile("%(?:\\p{XDigit}{2}%|[2-7][0-9A-F]\\p{Alpha})");

  private static final Pattern HASHTAG = Pattern.compile("#[^\\s#]");
  private static final Pattern FORMULA_ERROR = Pattern.compile("#(?:N/A|NAME\\?|[A-Z/0]++!)[\t,;]");
  private static final Pattern SEP_LINE = Pattern.compile("(?i)\"?sep=(.)\"?[\\s,;]*+");

  /** A row from the start of the file, with its line number. */
  private record Numbered(Row row, int number) {}

  private final EdgeOptions options;
  private final Columns columns;
  private final Footers footers;
  private @Nullable GraphFormat format;
  private @Nullable Header header;

  /** The offset of the first edge. Lines before it are titles, comments or the header. */
  private long bodyOffset = Long.MAX_VALUE;

  static void read(Records<Line> split, EdgeOptions options, Consumer<Edge> out) {
    EdgeList file = null;
    for (Line line : split) {
      if (file == null) {
        try (Records<Line> start = line.readFile()) {
          file = new EdgeList(start, options);
        }
      }
      if (line.offset() >= file.bodyOffset) {
        file.read(Row.of(line), out);
      }
    }
  }

  private EdgeList(Records<Line> start, EdgeOptions options) {
    this.options = options;
    List<Numbered> sample = sample(start);
    Optional<Separator> stated = options.separator();
    if (format != null) {
      if (format.matrix() && !sample.isEmpty()) {
        GraphFormat.checkSize(sample.remove(0).row(), options);
      }
      stated = stated.or(() -> Optional.of(ANY));
    } else if (!sample.isEmpty()) {
      Matcher sepLine = SEP_LINE.matcher(sample.get(0).row().text());
      if (sepLine.matches()) {
        stated = stated.or(() -> Optional.of(Separator.named(sepLine.group(1))));
        sample.remove(0);
      }
    }
    boolean mayHaveHeader = !sample.isEmpty() && options.header().orElse(format == null);
    if (mayHaveHeader) {
      header =
          takeHeader(sample, stated.map(List::of).orElse(List.of(TAB, SEMICOLON, COMMA, BLANK)));
    }
    if (header != null
        && (header.separator().isTabular() || header.source() + header.target() > 1)) {
      stated = Optional.of(header.separator());
    }
    footers = new Footers(rows(sample), stated.orElse(ANY));
    if (!sample.isEmpty()) {
      // Ignore footers when inferring the layout. Keep the first row, since the body starts there.
      sample.subList(1, sample.size()).removeIf(below -> mayBeFooter(below.row()));
    }
    if (mayHaveHeader && header == null) {
      checkFirstRow(sample, stated);
    }
    columns =
        stated
            .map(separator -> new Columns(separator, true))
            .orElseGet(() -> Columns.inferredFrom(rows(sample)));
    if (header != null) {
      bodyOffset = header.offset() + 1;
    } else if (!sample.isEmpty()) {
      bodyOffset = sample.get(0).row().line().offset();
    }
  }

  /** Returns the first rows that are not comments, and records a format declared above them. */
  private List<Numbered> sample(Records<Line> start) {
    List<Numbered> sample = new ArrayList<>();
    long bytes = 0;
    for (int number = 1; sample.size() < SAMPLE_ROWS && start.hasNext(); number++) {
      Row row = Row.of(start.next());
      if (number <= options.skipLines()) {
        continue;
      }
      if (sample.isEmpty() && format == null) {
        format = GraphFormat.declaredBy(row, options).orElse(null);
      }
      if (!isComment(row)) {
        sample.add(new Numbered(row, number));
        bytes += row.text().length();
        if (bytes > SAMPLE_BYTES && sample.size() > ROWS_ABOVE_HEADER + 1) {
          break;
        }
      }
    }
    return sample;
  }

  /** Finds the header, and removes it and the titles above it from the sample. */
  private @Nullable Header takeHeader(List<Numbered> sample, List<Separator> separators) {
    for (int at = 0; at < Math.min(sample.size(), ROWS_ABOVE_HEADER + 1); at++) {
      Numbered candidate = sample.get(at);
      Header found = Header.in(candidate.row(), separators).orElse(null);
      if (found == null) {
        continue;
      }
      for (Row above : rows(sample.subList(0, at))) {
        if (edge(found.separator().cut(above.text()), found) != null) {
          throw above.ambiguous(
              "may be an edge, or a title above the header in line " + candidate.number(),
              "Give --skip-lines %d to start at that header, or --header no if both are edges."
                  .formatted(candidate.number() - 1));
        }
      }
      sample.subList(0, at + 1).clear();
      if (options.header().isEmpty()) {
        checkNamesNoVertex(candidate.row(), found, rows(sample));
      }
      return found;
    }
    return options.header().isEmpty() ? null : Header.of(sample.remove(0).row(), separators);
  }

  /** Refuses a header whose names also occur as vertices: "from to" may be an edge of words. */
  private static void checkNamesNoVertex(Row row, Header header, List<Row> below) {
    Edge names = edge(header.separator().cut(row.text()), header);
    for (Row other : below) {
      Edge edge = edge(header.separator().cut(other.text()), header);
      if (names != null
          && edge != null
          && !edge.equals(names)
          && (edge.touches(names.source()) || edge.touches(names.target()))) {
        throw row.ambiguous(
            "may be a header, or an edge of vertices that occur below",
            "Give --header yes or --header no.");
      }
    }
  }

  private void checkFirstRow(List<Numbered> sample, Optional<Separator> stated) {
    if (FirstRow.isOutOfPlace(rows(sample), stated)) {
      Row first = sample.get(0).row();
      throw first.ambiguous(
          "does not look like the edges below it",
          "Give --skip-lines %d if it is a title, --header yes if it names the columns, or --header no if it is an edge."
              .formatted(sample.get(0).number()));
    }
  }

  private boolean isComment(Row row) {
    Matcher start = NO_EDGE.matcher(row.text());
    if (!start.lookingAt()) {
      return false;
    }
    String mark = start.group(1);
    if (format != null && mark.equals("%")) {
      return true;
    } else if (options.comments().isPresent()) {
      return options.comments().get().contains(mark);
    } else if (FORMULA_ERROR.matcher(row.text()).lookingAt()) {
      throw row.ambiguous(
          "may be a comment, or an edge with a spreadsheet's error for its source",
          "Fix the cell, or give --comments '#' to skip the line.");
    } else if (!mark.equals("%")) {
      return true;
    }
    String comment = row.text().substring(start.start(1));
    List<String> words = ANY.cut(comment);
    if (words.get(0).equals("%") || comment.startsWith("%%") || !Row.isEdge(words)) {
      return true;
    } else if (ESCAPE.matcher(comment).lookingAt()) {
      return false;
    }
    throw row.ambiguous(
        "may be a comment, or an edge of a vertex whose name starts with %",
        "Give --comments '#%' for a comment, or --comments '#' for an edge.");
  }

  private void read(Row row, Consumer<Edge> out) {
    if (isComment(row)) {
      checkIsNoHashtag(row);
      GraphFormat next = GraphFormat.declaredBy(row, options).orElse(null);
      if (next != null && (next.matrix() || next.bothWays() != formatIsBothWays())) {
        throw row.ambiguous("starts another kind of graph", "Keep each in a file of its own.");
      }
      return;
    }
    if (mayBeFooter(row)) {
      if (options.footer().isEmpty()) {
        throw row.ambiguous(
            "may be a footer, or an edge",
            "Give --footer yes to skip such lines, or --footer no if they are edges.");
      }
      return;
    }
    if ((!columns.certain() || columns.separator().isTabular()) && row.hasOpenQuote()) {
      throw row.ambiguous(
          "opens a quote that it does not close",
          "Remove line breaks from cells, or give --separator any if the quote is part of a name.");
    }
    List<String> cells = columns.cut(row);
    Edge edge = edge(cells, header);
    if (edge == null) {
      throw row.refused("an edge needs two columns", remedyForOneColumn(row));
    } else if (header != null && header.isRepeatedIn(row, edge)) {
      return;
    } else if (options.header().isEmpty()
        && edge.source().equalsIgnoreCase("source")
        && edge.target().equalsIgnoreCase("target")) {
      throw row.ambiguous(
          "may be an edge, or the header of another table",
          "Give --header no for an edge, or --skip-lines to start at this line.");
    }
    out.accept(edge);
    if (options
        .bothWays()
        .orElse(formatIsBothWays() || (header != null && header.callsUndirected(cells)))) {
      out.accept(edge.reversed());
    }
  }

  private boolean mayBeFooter(Row row) {
    return options.footer().orElse(true)
        && footers.isFooter(row)
        && (header == null || !header.isRepeatedIn(row));
  }

  /** Refuses a table's row that starts with #, since spreadsheets do not quote such a name. */
  private void checkIsNoHashtag(Row row) {
    if (header != null
        && options.comments().isEmpty()
        && HASHTAG.matcher(row.text()).lookingAt()
        && edge(header.separator().cut(row.text()), header) != null) {
      throw row.ambiguous(
          "may be a comment, or an edge of a vertex whose name starts with #",
          "Give --comments '#' for a comment, or --comments none for an edge.");
    }
  }

  private String remedyForOneColumn(Row row) {
    if (columns.certain() && !row.has(columns.separator()) && Row.isEdge(row.words())) {
      return "The file is cut at each %s; --separator any cuts at every blank, comma and semicolon."
          .formatted(columns.separator());
    }
    return row.line().offset() == bodyOffset
        ? "--separator says where to cut, and --skip-lines passes over a title."
        : "";
  }

  private boolean formatIsBothWays() {
    return format != null && format.bothWays();
  }

  private static @Nullable Edge edge(List<String> cells, @Nullable Header header) {
    int source = header == null ? 0 : header.source();
    int target = header == null ? 1 : header.target();
    return Math.max(source, target) >= cells.size()
            || cells.get(source).isEmpty()
            || cells.get(target).isEmpty()
        ? null
        : new Edge(cells.get(source), cells.get(target));
  }

  private static List<Row> rows(List<Numbered> sample) {
    return sample.stream().map(Numbered::row).toList();
  }
}
