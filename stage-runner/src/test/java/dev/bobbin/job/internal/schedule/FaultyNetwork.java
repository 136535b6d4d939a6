package dev.bobbin.job.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/** Holds what is due to happen, and lets it happen in an order that a seed decides. */
final class FaultyNetwork {
  final Random random;
  private final List<Runnable> due = new ArrayList<>();

  FaultyNetwork(Random random) {
    this.random = random;
  }

  void later(Runnable event) {
    due.add(event);
  }

  /** Returns false if nothing was due. */
  boolean step() {
    if (due.isEmpty()) {
      return false;
    }
    due.remove(random.nextInt(due.size())).run();
    return true;
  }

  /** The request may be dropped, delayed or repeated, and the answer dropped. */
  <T> T call(Supplier<T> request) {
    switch (random.nextInt(12)) {
      case 0 -> {}
      case 1 -> later(() -> sendUnanswered(request));
      case 2 -> sendUnanswered(request);
      case 3 -> {
        later(() -> sendUnanswered(request));
        return request.get();
      }
      default -> {
        return request.get();
      }
    }
    throw new StatusException(Status.UNAVAILABLE, "No answer");
  }

  /** Repeats what calls until it gets through. A refusal ends it. */
  static void persistently(Runnable calls) {
    while (true) {
      try {
        calls.run();
        return;
      } catch (StatusException e) {
        if (e.status() != Status.UNAVAILABLE) {
          throw e;
        }
      }
    }
  }

  private static void sendUnanswered(Supplier<?> request) {
    try {
      Object unused = request.get();
    } catch (StatusException e) {
      assertThat(e.status()).isEqualTo(Status.FENCED);
    }
  }
}
