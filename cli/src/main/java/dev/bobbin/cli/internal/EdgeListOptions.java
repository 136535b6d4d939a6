package dev.bobbin.cli.internal;

import dev.bobbin.protocol.internal.settings.Setting;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code pagerank} that say how to read an ambiguous edge list. */
final class EdgeListOptions {
  @Option(
      names = "--separator",
      paramLabel = "SEP",
      description = "Where to cut lines: tab, comma, semicolon, blank, any of those, or a sign.")
  private @Nullable String separator;

  @Option(
      names = "--header",
      paramLabel = "yes|no",
      description = "Whether each file starts with the names of its columns.")
  private @Nullable String header;

  @Option(
      names = "--footer",
      paramLabel = "yes|no",
      description = "Whether lines such as a total or a count of rows are skipped, or are edges.")
  private @Nullable String footer;

  @Option(
      names = "--skip-lines",
      paramLabel = "N",
      description = "Lines to pass over at the start of each file.")
  private @Nullable String skipLines;

  @Option(
      names = "--comments",
      paramLabel = "MARKS",
      description = "What starts a comment: #, %%, #%% or none.")
  private @Nullable String comments;

  @Option(
      names = "--direction",
      paramLabel = "forward|both",
      description = "Which way an edge links, whatever its file says.")
  private @Nullable String direction;

  /** Checks the options that were given, and returns them for the job. */
  List<String> arguments() {
    List<String> given = new ArrayList<>();
    add(
        given,
        "--separator",
        separator,
        "tab|comma|semicolon|blank|any|[\\p{Punct}\\t &&[^\"]]",
        "tab, comma, semicolon, blank, any, or a sign such as |");
    add(given, "--header", header, "yes|no", "yes or no");
    add(given, "--footer", footer, "yes|no", "yes or no");
    add(given, "--comments", comments, "#%?|%#?|none", "#, %, #% or none");
    add(given, "--direction", direction, "forward|both", "forward or both");
    if (skipLines != null) {
      given.add("--skip-lines");
      given.add(JobOptions.number("--skip-lines", skipLines, 0, 1_000_000));
    }
    return given;
  }

  private static void add(
      List<String> given, String option, @Nullable String value, String pattern, String expected) {
    if (value != null) {
      Setting<String> format = Setting.text(option, "", expected, pattern);
      given.addAll(List.of(option, format.parse(option, value.toLowerCase(Locale.ROOT))));
    }
  }
}
