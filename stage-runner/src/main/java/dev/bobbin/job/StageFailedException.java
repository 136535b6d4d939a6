package dev.bobbin.job;

/**
 * A stage cannot finish. The message holds the first cause, with its stack trace from the executor.
 */
public final class StageFailedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Creates an exception with this message. */
  public StageFailedException(String message) {
    super(message);
  }
}
