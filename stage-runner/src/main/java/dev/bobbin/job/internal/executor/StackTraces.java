package dev.bobbin.job.internal.executor;

import static java.util.stream.Collectors.joining;

import java.io.PrintWriter;
import java.io.StringWriter;

/** Formats stack traces for a user's terminal, with limits on their size. */
public final class StackTraces {
  private static final int MAX_LINE_CHARS = 4 << 10;
  private static final int MAX_LINES = 400;

  private StackTraces() {}

  public static String of(Throwable failure) {
    StringWriter text = new StringWriter();
    failure.printStackTrace(new PrintWriter(text));
    return text.toString()
        .lines()
        .limit(MAX_LINES)
        .map(
            line ->
                line.length() > MAX_LINE_CHARS ? line.substring(0, MAX_LINE_CHARS) + "..." : line)
        .collect(joining("\n", "", "\n"));
  }
}
