package dev.bobbin.examples;

import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The options that say how to read the edge lists. The command has checked their values. */
record EdgeOptions(Map<String, String> given) implements Serializable {
  private static final Set<String> NAMES =
      Set.of("--separator", "--header", "--footer", "--skip-lines", "--comments", "--direction");

  /** Parses the options at the start of the arguments. */
  static EdgeOptions leading(List<String> arguments) {
    Map<String, String> given = new HashMap<>();
    for (int at = 0; at + 1 < arguments.size() && NAMES.contains(arguments.get(at)); at += 2) {
      if (given.put(arguments.get(at), arguments.get(at + 1)) != null) {
        throw new IllegalArgumentException(arguments.get(at) + " is given twice");
      }
    }
    return new EdgeOptions(given);
  }

  int argumentCount() {
    return 2 * given.size();
  }

  Optional<Separator> separator() {
    return value("--separator").map(Separator::named);
  }

  Optional<Boolean> header() {
    return value("--header").map("yes"::equals);
  }

  Optional<Boolean> footer() {
    return value("--footer").map("yes"::equals);
  }

  int skipLines() {
    return value("--skip-lines").map(Integer::parseInt).orElse(0);
  }

  /** Returns the characters that start a comment. */
  Optional<String> comments() {
    return value("--comments").map(marks -> marks.equals("none") ? "" : marks);
  }

  Optional<Boolean> bothWays() {
    return value("--direction").map("both"::equals);
  }

  private Optional<String> value(String option) {
    return Optional.ofNullable(given.get(option));
  }
}
