package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.StatusException;

/**
 * Work that a connection has the worker threads do, one short step at a time. It holds no thread
 * while it waits.
 */
public abstract class SteppedWork implements FairScheduler.Steps {
  protected final FlowControl link;

  // Guarded by this.
  private boolean scheduled;
  private boolean woken;
  private boolean ended;

  protected SteppedWork(FlowControl link) {
    this.link = link;
  }

  /** If it throws, the connection is closed. To get another step, it calls {@link #wake}. */
  protected abstract void runStep();

  /** Cleans up in place of a step, because the server has closed. */
  protected abstract void abandon();

  /** Returns whose turn on the workers this takes. */
  protected String application() {
    return link.application();
  }

  /** Makes sure that a step starts after now. */
  public final synchronized void wake() {
    woken = true;
    if (!scheduled && !ended) {
      scheduled = true;
      if (!link.schedule(application(), this)) {
        abandon();
      }
    }
  }

  @Override
  public final boolean step() {
    synchronized (this) {
      woken = false;
    }
    try {
      runStep();
    } catch (RuntimeException | Error e) {
      // The step could not even report its failure, so only a closed connection tells the caller.
      link.hangUp();
      link.failed(StatusException.of(e));
    }
    synchronized (this) {
      scheduled = woken && !ended;
      return scheduled;
    }
  }

  public final synchronized boolean isScheduled() {
    return scheduled;
  }

  /** No step starts after this. */
  protected final synchronized void markEnded() {
    ended = true;
  }

  protected final synchronized boolean hasEnded() {
    return ended;
  }
}
