package dev.bobbin.examples;

import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the first comment of a MatrixMarket or KONECT file says about its edges. */
record GraphFormat(boolean matrix, boolean bothWays) {
  private static final Pattern MATRIX_MARKET =
      Pattern.compile("\\s*+%++\\s*+matrixmarket\\s++\\w++\\s++(\\w++)(.*)");
  private static final Pattern KONECT =
      Pattern.compile(
          "\\s*+%\\s*+(sym|asym|bip)(?:\\s++\\w*(?:weighted|signed|positive|dynamic))?\\s*+");

  static Optional<GraphFormat> declaredBy(Row comment, EdgeOptions options) {
    String text = comment.text().toLowerCase(Locale.ROOT);
    Matcher matrix = MATRIX_MARKET.matcher(text);
    if (matrix.matches()) {
      if (!matrix.group(1).equals("coordinate")) {
        throw comment.refused("only a matrix in coordinate form lists edges", "");
      }
      // Symmetric and Hermitian files store only one triangle, so each edge goes both ways.
      boolean bothWays =
          matrix.group(2).contains("symmetric") || matrix.group(2).contains("hermitian");
      return Optional.of(new GraphFormat(true, bothWays));
    }
    Matcher konect = KONECT.matcher(text);
    if (!konect.matches()) {
      return Optional.empty();
    } else if (konect.group(1).equals("bip")) {
      checkTwoSidesAccepted(comment, options);
    }
    return Optional.of(new GraphFormat(false, konect.group(1).equals("sym")));
  }

  /** Checks the line that gives a matrix's numbers of rows, columns and entries. */
  static void checkSize(Row size, EdgeOptions options) {
    if (!size.text().trim().matches("\\d+\\s+\\d+\\s+\\d+")) {
      throw size.refused("a matrix starts with its numbers of rows, columns and entries", "");
    } else if (!size.words().get(0).equals(size.words().get(1))) {
      checkTwoSidesAccepted(size, options);
    }
  }

  private static void checkTwoSidesAccepted(Row row, EdgeOptions options) {
    if (options.bothWays().isEmpty()) {
      throw row.ambiguous(
          "says that sources and targets are numbered apart, so one number may mean two vertices",
          "Rename one side, or give --direction forward or both to take them for one vertex.");
    }
  }
}
