package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.Threads;
import java.util.concurrent.ThreadPoolExecutor;

/**
 * The thread that serves executors' registrations. An executor fails if three tries of five seconds
 * go unanswered, so a registration must not queue behind reads of a busy disk.
 */
final class Registrar implements AutoCloseable {
  /** Bounds the queue, at several times the executors that fit on a node. */
  static final int MAX_WAITING = 512;

  private final ThreadPoolExecutor thread = Threads.pool("spark-registrar", 1);

  /** Queues work, or returns false if the queue is full or closed. */
  synchronized boolean offer(Runnable work) {
    if (thread.isShutdown() || thread.getQueue().size() >= MAX_WAITING) {
      return false;
    }
    thread.execute(work);
    return true;
  }

  @Override
  public void close() {
    synchronized (this) {
      thread.shutdown();
    }
    Threads.drain(thread);
  }
}
