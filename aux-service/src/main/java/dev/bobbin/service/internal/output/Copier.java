package dev.bobbin.service.internal.output;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * The threads that send copies to other nodes, within the node's copy rate. They are apart from
 * those that serve readers. Applications take turns, and none gets all threads, since a target that
 * does not answer holds one for long.
 */
public final class Copier implements AutoCloseable {
  private static final int THREADS = 4;
  private static final int THREADS_PER_APPLICATION = THREADS - 1;

  /** Bound the waiting calls, each of which holds up to 256 names. */
  private static final int MAX_WAITING = 256;

  private static final int MAX_WAITING_PER_APPLICATION = 64;

  private static final class Calls {
    final Queue<Runnable> waiting = new ArrayDeque<>();
    int running;
  }

  private final ExecutorService threads = Threads.pool("copy", THREADS);
  private final Throttle rate;
  private final LongAdder bytesSent = new LongAdder();

  /** The applications that have calls, in the order of their turns. */
  @GuardedBy("this")
  private final Map<String, Calls> applications = new LinkedHashMap<>();

  @GuardedBy("this")
  private int running;

  @GuardedBy("this")
  private int waiting;

  public Copier(long bytesPerSecond, LongSupplier nanoClock) {
    rate = new Throttle(bytesPerSecond, nanoClock);
  }

  /** Queues work, or throws if too much waits. Work that is cancelled in the queue is skipped. */
  public synchronized <T> CompletableFuture<T> submit(String application, Supplier<T> work) {
    Calls known = applications.get(application);
    if (rate.isClosed()
        || waiting == MAX_WAITING
        || (known != null && known.waiting.size() == MAX_WAITING_PER_APPLICATION)) {
      throw StatusException.busy("The node is busy sending copies");
    }
    Calls calls = applications.computeIfAbsent(application, id -> new Calls());
    CompletableFuture<T> result = CompletableFuture.supplyAsync(work, calls.waiting::add);
    waiting++;
    startNext();
    return result;
  }

  @GuardedBy("this")
  private void startNext() {
    Map.Entry<String, Calls> next =
        applications.entrySet().stream()
            .filter(entry -> !entry.getValue().waiting.isEmpty())
            .filter(entry -> entry.getValue().running < THREADS_PER_APPLICATION)
            .findFirst()
            .orElse(null);
    if (next == null || running == THREADS || rate.isClosed()) {
      return;
    }
    String application = next.getKey();
    Calls calls = next.getValue();
    applications.remove(application);
    applications.put(application, calls);
    Runnable work = calls.waiting.remove();
    waiting--;
    running++;
    calls.running++;
    threads.execute(
        () -> {
          work.run();
          finished(application, calls);
        });
  }

  private synchronized void finished(String application, Calls calls) {
    running--;
    if (--calls.running == 0 && calls.waiting.isEmpty()) {
      applications.remove(application);
    }
    startNext();
  }

  /** Waits until this many more bytes may be sent. It throws once the service is stopping. */
  public void throttle(int bytes) {
    rate.acquire(bytes);
    bytesSent.add(bytes);
  }

  public long bytesSent() {
    return bytesSent.sum();
  }

  @Override
  public void close() {
    synchronized (this) {
      rate.close();
    }
    Threads.drain(threads);
  }
}
