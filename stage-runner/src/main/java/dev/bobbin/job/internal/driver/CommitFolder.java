package dev.bobbin.job.internal.driver;

import static java.util.stream.Collectors.joining;

import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The name of one attempt's folder under an output's {@code _temporary}. The name holds the
 * commit's state and who may continue it, so one rename changes either, and makes every later step
 * of the previous holder fail.
 *
 * @param writer the application attempt whose parts it holds
 * @param holder the writer, or whoever has taken the folder from it
 */
record CommitFolder(String writer, String holder, State state) {
  /**
   * A commit goes WRITING, CLAIMED, CLEARING, MOVING, DONE, and skips CLEARING without {@code
   * --overwrite}. From any state before MOVING it can be aborted, and goes to DISCARDED.
   */
  enum State {
    /** Tasks write their parts. */
    WRITING,
    /** All parts are in {@code new}, and the holder is checking for competing commits. */
    CLAIMED,
    /** The previous output is being moved into {@code old}. An abort moves it back. */
    CLEARING,
    /** The parts are being moved into the output. From here the commit cannot be aborted. */
    MOVING,
    /** The new output is whole. */
    DONE,
    /** The old output is whole. */
    DISCARDED
  }

  private static final Pattern NAME =
      Pattern.compile(
          Stream.of(State.values())
              .map(State::name)
              .collect(joining("|", "(\\w+)\\.(\\w+)\\.(", ")")));

  /** Parses a folder's name, or returns empty for one that another program has created. */
  static Optional<CommitFolder> parse(String name) {
    Matcher parts = NAME.matcher(name);
    return parts.matches()
        ? Optional.of(
            new CommitFolder(parts.group(1), parts.group(2), State.valueOf(parts.group(3))))
        : Optional.empty();
  }

  String name() {
    return writer + "." + holder + "." + state;
  }

  boolean involves(Predicate<String> names) {
    return names.test(writer) || names.test(holder);
  }

  /** Returns whether this commit is changing the output, or is about to. */
  boolean isCommitting() {
    return state == State.CLAIMED || state == State.CLEARING || state == State.MOVING;
  }
}
