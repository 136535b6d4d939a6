package dev.bobbin.executor.internal.cluster;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.Status;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Decides, for one piece of work on one node, whether to try again. A node that is away gets the
 * time that a NodeManager takes to restart, and one that is busy much longer. An I/O error gets
 * some seconds to pass.
 */
public final class NodeRetries {
  private static final int PATIENCE_WITH_BUSY = 10;
  private static final long FIRST_PAUSE_MILLIS = 10;
  private static final long MAX_PAUSE_MILLIS = 1000;

  /** Enough to get past bad luck on the wire, or round a disk that has just filled up. */
  private static final int MAX_MISHAPS = 3;

  private static final Duration IO_ERROR_TIMEOUT = Duration.ofSeconds(15);

  private final RpcClient client;
  private final MasterClient master;
  private final Counters counters;
  private final Address node;
  private final Duration patience;
  private boolean failing;
  private long failingSince;
  private long lastAnswer;
  private long pause;
  private int mishaps;
  private OptionalLong ioErrorsSince = OptionalLong.empty();

  NodeRetries(
      RpcClient client, MasterClient master, Counters counters, Address node, Duration patience) {
    this.client = client;
    this.master = master;
    this.counters = counters;
    this.node = node;
    this.patience = patience;
  }

  /** Returns how long an I/O error is waited out: never longer than a node that is away. */
  static Duration ioErrorTimeout(Duration nodeTimeout) {
    return nodeTimeout.compareTo(IO_ERROR_TIMEOUT) < 0 ? nodeTimeout : IO_ERROR_TIMEOUT;
  }

  /** Starts every count anew. */
  public void progressed() {
    failing = false;
  }

  /** Pauses and returns if the work should be tried again, and throws the failure if not. */
  public void after(StatusException failure) {
    long now = System.nanoTime();
    if (!failing) {
      failing = true;
      failingSince = now;
      lastAnswer = now;
      pause = FIRST_PAUSE_MILLIS;
      mishaps = 0;
      ioErrorsSince = OptionalLong.empty();
    }
    boolean again =
        switch (failure.status()) {
          case UNAVAILABLE, DEADLINE_EXCEEDED -> mayReturn(failure, now);
          case STORE_REPLACED, UNKNOWN_APPLICATION -> giveUp();
          case BUSY -> {
            lastAnswer = now;
            yield now - failingSince < PATIENCE_WITH_BUSY * patience.toNanos();
          }
          case IO_ERROR -> {
            lastAnswer = now;
            ioErrorsSince = OptionalLong.of(ioErrorsSince.orElse(now));
            yield now - ioErrorsSince.getAsLong() < ioErrorTimeout(patience).toNanos();
          }
          case CORRUPT, NO_ROOM -> ++mishaps < MAX_MISHAPS;
          default -> false;
        };
    if (!again) {
      throw failure;
    }
    counters.add(Counter.NODE_RETRIES, 1);
    try {
      Thread.sleep(ThreadLocalRandom.current().nextLong(pause / 2, pause));
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    }
    pause = Math.min(2 * pause, MAX_PAUSE_MILLIS);
  }

  private boolean mayReturn(StatusException failure, long now) {
    if (failure.status() == Status.DEADLINE_EXCEEDED) {
      client.disconnect(node);
    }
    boolean overdue = now - lastAnswer >= patience.toNanos();
    return !master.hasLost(node) && (!overdue || giveUp());
  }

  private boolean giveUp() {
    master.suspect(node);
    return false;
  }
}
