package dev.bobbin.executor.internal.format;

import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;

/** Runs stream operations for code whose failures are all {@link StatusException}s. */
public final class Io {

  @FunctionalInterface
  public interface Call<T> {
    T call() throws IOException;
  }

  @FunctionalInterface
  public interface Action {
    void run() throws IOException;
  }

  private Io() {}

  public static <T> T call(Call<T> call) {
    try {
      return call.call();
    } catch (IOException e) {
      throw StatusException.of(e);
    }
  }

  public static void run(Action action) {
    try {
      action.run();
    } catch (IOException e) {
      throw StatusException.of(e);
    }
  }
}
