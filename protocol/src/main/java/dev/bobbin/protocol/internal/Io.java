package dev.bobbin.protocol.internal;

import java.io.IOException;

/** Lambdas that throw {@link IOException}, and methods that rethrow it as unchecked. */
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
