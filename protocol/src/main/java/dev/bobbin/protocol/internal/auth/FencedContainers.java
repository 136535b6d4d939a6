package dev.bobbin.protocol.internal.auth;

import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * The containers of one attempt that have ended, or that their master has lost though they may
 * still run.
 */
public final class FencedContainers {
  /** A container that was fenced this many containers ago has long been killed. */
  private static final int REMEMBERED = 1024;

  private final Set<String> containers = new LinkedHashSet<>();
  private final ReadWriteLock publishing = new ReentrantReadWriteLock();

  public synchronized void add(String container) {
    containers.add(container);
    if (containers.size() > REMEMBERED) {
      containers.remove(containers.iterator().next());
    }
  }

  /** YARN can start a container again under its id. */
  public synchronized void remove(String container) {
    containers.remove(container);
  }

  /** As {@link #add}, and waits until no block of these containers' can appear any more. */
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
      throw new StatusException(Status.FENCED, container + " has ended, or was declared lost");
    }
  }

  /** Lets a container's block appear, unless the container is fenced. */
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
