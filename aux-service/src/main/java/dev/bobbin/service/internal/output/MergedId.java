package dev.bobbin.service.internal.output;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Names a merged file.
 *
 * @param number counts the attempt's merges, so a later merge has a higher one
 * @param partitions of each of its members
 */
record MergedId(int shuffle, int number, int partitions) {
  private static final Pattern NAME =
      Pattern.compile("shuffle_(\\d+)_(\\d+)_(\\d+)\\.(?:data|index)");

  /** Returns the id that a data or index file belongs to, or nothing for any other name. */
  static Optional<MergedId> parse(String name) {
    Matcher parts = NAME.matcher(name);
    if (!parts.matches()) {
      return Optional.empty();
    }
    try {
      int shuffle = Integer.parseInt(parts.group(1));
      int number = Integer.parseInt(parts.group(2));
      return Optional.of(new MergedId(shuffle, number, Integer.parseInt(parts.group(3))));
    } catch (NumberFormatException tooLarge) {
      return Optional.empty();
    }
  }

  /** Returns the name of the data file, which is part of the stored layout. */
  @Override
  public String toString() {
    return "shuffle_" + shuffle + "_" + number + "_" + partitions + ".data";
  }
}
