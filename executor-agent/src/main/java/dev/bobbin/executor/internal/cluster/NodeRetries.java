package dev.bobbin.executor.internal.cluster;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Retry;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.Status;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.function.LongSupplier;

/**
 * Decides whether to retry one operation on one node. An unreachable node gets the time that a
 * NodeManager takes to restart, a busy one much longer, and an I/O error some seconds.
 */
public final class NodeRetries {
  /** How many times the node timeout a busy node is waited for. */
  private static final int BUSY_TIMEOUT_FACTOR = 10;

  /** The limit on tries after damage on the wire or a full disk. Both seldom happen twice. */
  private static final int MAX_TRIES_AFTER_DAMAGE = 3;

  private static final Duration IO_ERROR_TIMEOUT = Duration.ofSeconds(15);

  private final RpcClient client;
  private final MasterClient master;
  private final Counters counters;
  private final Address node;
  private final Duration timeout;
  private final LongSupplier nanoClock;
  private final Retry retry;
  private boolean failing;
  private long lastAnswer;
  private int triesAfterDamage;
  private OptionalLong ioErrorsSince = OptionalLong.empty();

  NodeRetries(
      RpcClient client,
      MasterClient master,
      Counters counters,
      Address node,
      Duration timeout,
      LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    retry = new Retry(Duration.ofMillis(10), Duration.ofSeconds(1), nanoClock);
    this.client = client;
    this.master = master;
    this.counters = counters;
    this.node = node;
    this.timeout = timeout;
  }

  /** Returns how long I/O errors are retried, which is never longer than the node timeout. */
  static Duration ioErrorTimeout(Duration nodeTimeout) {
    return nodeTimeout.compareTo(IO_ERROR_TIMEOUT) < 0 ? nodeTimeout : IO_ERROR_TIMEOUT;
  }

  /** Records progress, which restarts every timeout and count. */
  public void progressed() {
    failing = false;
  }

  /** Pauses and returns if the operation should be retried, and otherwise throws the failure. */
  public void after(StatusException failure) {
    long now = nanoClock.getAsLong();
    if (!failing) {
      failing = true;
      retry.reset();
      lastAnswer = now;
      triesAfterDamage = 0;
      ioErrorsSince = OptionalLong.empty();
    }
    boolean mayWaitForBusy = retry.isWithin(timeout.multipliedBy(BUSY_TIMEOUT_FACTOR));
    boolean again =
        switch (failure.status()) {
          case UNAVAILABLE, DEADLINE_EXCEEDED -> mayRestart(failure, now);
          case STORE_REPLACED, UNKNOWN_APPLICATION -> reportAndStop();
          case BUSY -> {
            lastAnswer = now;
            yield mayWaitForBusy;
          }
          case IO_ERROR -> {
            lastAnswer = now;
            ioErrorsSince = OptionalLong.of(ioErrorsSince.orElse(now));
            yield now - ioErrorsSince.getAsLong() < ioErrorTimeout(timeout).toNanos();
          }
          case CORRUPT, NO_ROOM -> ++triesAfterDamage < MAX_TRIES_AFTER_DAMAGE;
          default -> false;
        };
    if (!again) {
      throw failure;
    }
    counters.add(Counter.NODE_RETRIES, 1);
    retry.pause();
  }

  private boolean mayRestart(StatusException failure, long now) {
    if (failure.status() == Status.DEADLINE_EXCEEDED) {
      client.disconnect(node);
    }
    boolean overdue = now - lastAnswer >= timeout.toNanos();
    return !master.hasLost(node) && (!overdue || reportAndStop());
  }

  private boolean reportAndStop() {
    master.suspect(node);
    return false;
  }
}
