package dev.bobbin.job.internal.driver;

import static java.util.stream.Collectors.joining;

import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The name of one attempt's folder under an output's {@code _temporary}. It says how far the commit
 * has come and who may carry it on, so one rename changes either, and every later step of an
 * earlier holder fails.
 *
 * @param writer the application attempt whose parts it holds
 * @param holder the writer, or whoever has taken the folder from it
 */
record CommitFolder(String writer, String holder, State state) {
  /**
   * The steps of a commit. It goes through them in this order, but skips {@code CLEARING} without
   * {@code --overwrite}. Before {@code MOVING}, it can be given up, and is then {@code DISCARDED}.
   */
  enum State {
    /** Tasks write their parts. */
    WRITING,
    /** All parts are in {@code new}, and its holder looks for other commits. */
    CLAIMED,
    /** What the output held is being moved into {@code old}. Given up, it is moved back. */
    CLEARING,
    /** The parts are being moved into the output. This is only ever finished. */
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

  /** Returns nothing for what another program has left there. */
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

  /** Returns whether its writer or its holder is one of these. */
  boolean involves(Predicate<String> names) {
    return names.test(writer) || names.test(holder);
  }

  /** Returns whether it is changing the output, or is about to. */
  boolean isCommitting() {
    return state == State.CLAIMED || state == State.CLEARING || state == State.MOVING;
  }
}
