package dev.bobbin.examples;

import static dev.bobbin.examples.Separator.ANY;
import static dev.bobbin.examples.Separator.TAB;
import static dev.bobbin.examples.Separator.TABULAR;

import java.util.List;
import java.util.regex.Pattern;

/**
 * Decides where the rows of one file are cut into columns. A row such as {@code a,Pier 7} has two
 * readings: as a table, the target is "Pier 7"; cut at every separator, 7 is a weight.
 *
 * @param separator the separator that the file's first rows share, or else {@link Separator#ANY}
 * @param certain whether the user, a header or those rows have ruled out the other reading
 */
record Columns(Separator separator, boolean certain) {
  private static final Columns MIXED = new Columns(ANY, false);
  private static final Pattern ENDS_IN_FRACTION = Pattern.compile("\\s[-+]?\\d*+[.,]\\d++\\s*+\\z");

  static Columns inferredFrom(List<Row> rows) {
    List<Separator> shared = TABULAR.stream().filter(one -> cutsAll(one, rows)).toList();
    Separator separator =
        shared.stream()
            .filter(one -> rows.stream().noneMatch(row -> hasPunctuation(one.cut(row.text()))))
            .findFirst()
            .orElse(shared.size() == 1 || shared.contains(TAB) ? shared.get(0) : ANY);
    if (separator.equals(ANY)) {
      return MIXED;
    }
    if (rows.stream().anyMatch(row -> onlyReadsAsTable(row, separator))) {
      // If only targets contain a blank, and all of them do, the rest may be a column of labels.
      return rows.stream().allMatch(row -> onlyTargetHasBlank(row, separator))
          ? MIXED
          : new Columns(separator, true);
    }
    boolean weighted =
        rows.stream()
            .allMatch(
                row -> !agrees(row, separator) && ENDS_IN_FRACTION.matcher(row.text()).find());
    return weighted ? MIXED : new Columns(separator, false);
  }

  private static boolean cutsAll(Separator separator, List<Row> rows) {
    return !rows.isEmpty()
        && rows.stream()
            .allMatch(row -> row.has(separator) && Row.isEdge(separator.cut(row.text())));
  }

  /** Returns the row's cells, or refuses it if it can be read as two different edges. */
  List<String> cut(Row row) {
    if (certain) {
      return separator.cut(row.text());
    }
    List<String> words = row.words();
    if (words.size() <= 2 || !Row.isEdge(words) || hasRemark(words)) {
      return words;
    }
    if (separator.isTabular() && mayCut(row, separator)) {
      List<String> cells = separator.cut(row.text());
      if (sameEdge(cells, words) || onlyReadsAsTable(row, separator)) {
        return cells;
      } else if (isNumbered(words) && hasWeights(words) && !hasPunctuation(cells)) {
        return words;
      }
      throw ambiguous(row, separator);
    }
    List<Separator> present = TABULAR.stream().filter(one -> mayCut(row, one)).toList();
    if (present.isEmpty()
        || isNumbered(words)
        || hasWeights(words)
        || present.stream().anyMatch(one -> agrees(row, one))) {
      return words;
    }
    throw ambiguous(row, present.get(0));
  }

  /** Returns whether the row may be cut there. Tabs that leave a name empty only align columns. */
  private static boolean mayCut(Row row, Separator separator) {
    return row.has(separator) && (!separator.equals(TAB) || Row.isEdge(TAB.cut(row.text())));
  }

  private static boolean onlyReadsAsTable(Row row, Separator separator) {
    List<String> words = row.words();
    return !agrees(row, separator) && !isNumbered(words) && !hasWeights(words) && !hasRemark(words);
  }

  private static boolean onlyTargetHasBlank(Row row, Separator separator) {
    List<String> cells = separator.cut(row.text());
    return cells.size() == 2 && cells.get(0).equals(row.words().get(0)) && !agrees(row, separator);
  }

  private static boolean agrees(Row row, Separator separator) {
    return sameEdge(separator.cut(row.text()), row.words());
  }

  private static boolean sameEdge(List<String> cells, List<String> words) {
    return Row.isEdge(cells)
        && Row.isEdge(words)
        && cells.subList(0, 2).equals(words.subList(0, 2));
  }

  private static boolean hasPunctuation(List<String> cells) {
    return cells.stream()
        .limit(2)
        .anyMatch(name -> name.contains(",") || name.contains(";") || name.contains("\t"));
  }

  static boolean isNumbered(List<String> words) {
    return Row.isEdge(words) && Row.isNumber(words.get(0)) && Row.isNumber(words.get(1));
  }

  private static boolean hasWeights(List<String> words) {
    return words.size() > 2
        && (words.get(2).startsWith("#") || words.stream().skip(2).allMatch(Row::isNumber));
  }

  /** Returns whether a comment follows the edge, or attributes as NetworkX writes them. */
  static boolean hasRemark(List<String> words) {
    return words.size() > 2 && (words.get(2).equals("#") || words.get(2).startsWith("{"));
  }

  private static IllegalArgumentException ambiguous(Row row, Separator separator) {
    return row.ambiguous(
        "can be cut into columns in more than one way",
        "Give --separator %s to cut only there, or --separator any to cut at every blank, comma and semicolon."
            .formatted(separator));
  }
}
