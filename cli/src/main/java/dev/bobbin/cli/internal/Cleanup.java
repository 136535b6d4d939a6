package dev.bobbin.cli.internal;

import static java.util.concurrent.TimeUnit.MINUTES;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.util.ShutdownHookManager;

/** Closes what a command has opened, last first, whether it ends by itself or by a signal. */
final class Cleanup implements AutoCloseable {
  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private final Terminal terminal;
  private final Runnable hook = this::onExit;
  private volatile boolean signalled;
  private boolean closed;

  Cleanup(Terminal terminal) {
    this.terminal = terminal;
    // Hadoop's manager, because this must run before the hook that closes its file systems.
    // The limit is long, because it may have a large commit to finish.
    ShutdownHookManager.get()
        .addShutdownHook(hook, FileSystem.SHUTDOWN_HOOK_PRIORITY + 100, 60, MINUTES);
  }

  /** A signal waits for what is being opened, so that nothing escapes. */
  synchronized <T extends AutoCloseable> T open(Callable<T> opener) throws Exception {
    if (closed || signalled) {
      throw new CancellationException();
    }
    T resource = opener.call();
    opened.push(resource);
    return resource;
  }

  /** Leaves everything as it is. */
  synchronized void dismiss() {
    opened.clear();
  }

  boolean wasSignalled() {
    return signalled;
  }

  private void onExit() {
    signalled = true;
    synchronized (this) {
      if (!closed) {
        terminal.notice("Interrupted; stopping the job");
      }
      close();
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    while (!opened.isEmpty()) {
      try {
        opened.pop().close();
      } catch (Exception | Error e) {
        terminal.notice("Could not clean up: " + e);
      }
    }
    try {
      ShutdownHookManager.get().removeShutdownHook(hook);
    } catch (IllegalStateException exiting) {
      // Then the hook is running, or about to find nothing to do.
    }
  }
}
