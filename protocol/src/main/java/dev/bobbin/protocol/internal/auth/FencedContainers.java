package dev.bobbin.protocol.internal.auth;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * The containers of one attempt whose requests are refused. They have ended, or their master has
 * declared them lost although they may still run.
 */
public final class FencedContainers {
  /** How many are remembered. Any container that was fenced earlier has long been killed. */
  private static final int MAX_CONTAINERS = 1024;

  @GuardedBy("this")
  private final Set<String> containers = new LinkedHashSet<>();

  /** Held for reading while a block is published, and for writing to wait for all of those. */
  private final ReadWriteLock publishing = new ReentrantReadWriteLock();

  public synchronized void add(String container) {
    containers.add(container);
    if (containers.size() > MAX_CONTAINERS) {
      containers.remove(containers.iterator().next());
    }
  }

  /** Lifts a container's fence, because YARN can restart a container under the same id. */
  public synchronized void remove(String container) {
    containers.remove(container);
  }

  /** Fences containers, and waits for every {@link #publish} that is in progress. */
  public void addAndAwait(List<String> lost) {
    if (!lost.isEmpty()) {
      publishing.writeLock().lock();
      try {
        lost.forEach(this::add);
      } finally {
        publishing.writeLock().unlock();
      }
    }
  }

  public synchronized void check(String container) {
    if (containers.contains(container)) {
      throw StatusException.fenced(container + " has ended, or was declared lost");
    }
  }

  /** Runs the step that makes a container's block visible, unless the container is fenced. */
  public <T> T publish(String container, Io.Call<T> publication) throws IOException {
    publishing.readLock().lock();
    try {
      check(container);
      return publication.call();
    } finally {
      publishing.readLock().unlock();
    }
  }
}
