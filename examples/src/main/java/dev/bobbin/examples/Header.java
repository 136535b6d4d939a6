package dev.bobbin.examples;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A row of column names, with the positions of the source and the target. */
record Header(Separator separator, List<String> names, int source, int target, long offset) {
  private static final Pattern SOURCE = column("source|src|from", 1);
  private static final Pattern TARGET = column("target|tgt|dst|dest|destination|to", 2);
  private static final Pattern NOT_ALPHANUMERIC = Pattern.compile("[^a-z0-9\\x80-\\xff]");

  private static Pattern column(String words, int number) {
    return Pattern.compile(
        "(?:%s)(?:node|vertex)?(?:id|name)?|(?:node|vertex|id)%d".formatted(words, number));
  }

  /** Recognizes a row that names a source and a target, cut at the first separator that fits. */
  static Optional<Header> in(Row row, List<Separator> separators) {
    for (Separator separator : separators) {
      List<String> names = names(row, separator);
      int source = find(names, SOURCE);
      int target = find(names, TARGET);
      // Between blanks the two must be adjacent, or "Flights from Rome to Paris" would match.
      if (source >= 0 && target >= 0 && (separator.isTabular() || Math.abs(source - target) == 1)) {
        return Optional.of(new Header(separator, names, source, target, row.line().offset()));
      }
    }
    return Optional.empty();
  }

  /** Treats any row as a header whose first two columns are the source and the target. */
  static Header of(Row row, List<Separator> separators) {
    Separator separator = separators.stream().filter(row::has).findFirst().orElse(Separator.ANY);
    return new Header(separator, names(row, separator), 0, 1, row.line().offset());
  }

  /** Returns whether the row repeats this header, as happens in concatenated files. */
  boolean isRepeatedIn(Row row, Edge edge) {
    return normalize(edge.source()).equals(names.get(source)) && isRepeatedIn(row);
  }

  boolean isRepeatedIn(Row row) {
    return names(row, separator).equals(names);
  }

  /** Returns whether the row's "type" column, which Gephi writes, says "undirected". */
  boolean callsUndirected(List<String> cells) {
    int type = names.indexOf("type");
    return type >= 0 && type < cells.size() && cells.get(type).equalsIgnoreCase("undirected");
  }

  private static List<String> names(Row row, Separator separator) {
    return separator.cut(row.text()).stream().map(Header::normalize).toList();
  }

  private static String normalize(String name) {
    return NOT_ALPHANUMERIC.matcher(name.toLowerCase(Locale.ROOT)).replaceAll("");
  }

  private static int find(List<String> names, Pattern column) {
    return IntStream.range(0, names.size())
        .filter(index -> column.matcher(names.get(index)).matches())
        .findFirst()
        .orElse(-1);
  }
}
