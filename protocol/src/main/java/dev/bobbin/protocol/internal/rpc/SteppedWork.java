package dev.bobbin.protocol.internal.rpc;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.protocol.internal.StatusException;

/** A connection's work, which workers run in short steps. It holds no thread while it waits. */
public abstract class SteppedWork implements FairScheduler.Steps {
  /**
   * The life cycle of the work.
   *
   * <ul>
   *   <li>A wake makes IDLE or RUNNING into DUE, and the start of a step makes DUE into RUNNING.
   *   <li>{@link #markEnded} makes DUE or RUNNING into ENDING, and IDLE into ENDED.
   *   <li>The end of a step makes RUNNING into IDLE and ENDING into ENDED. DUE is queued again.
   * </ul>
   */
  private enum State {
    IDLE,
    DUE,
    RUNNING,
    ENDING,
    ENDED
  }

  protected final FlowControl flow;

  @GuardedBy("this")
  private State state = State.IDLE;

  protected SteppedWork(FlowControl flow) {
    this.flow = flow;
  }

  /** Runs one step, which calls {@link #wake} to get another. Throwing closes the connection. */
  protected abstract void runStep();

  /** Cleans up in place of a step, because the server has closed. */
  protected abstract void abandon();

  /** Returns the application that is charged for these steps. */
  protected String application() {
    return flow.application();
  }

  /** Makes sure that another step starts after this call, unless the work has ended. */
  public final synchronized void wake() {
    if (state == State.RUNNING) {
      state = State.DUE;
    } else if (state == State.IDLE) {
      state = State.DUE;
      if (!flow.schedule(application(), this)) {
        abandon();
      }
    }
  }

  @Override
  public final boolean step() {
    synchronized (this) {
      state = state == State.DUE ? State.RUNNING : state;
    }
    try {
      runStep();
    } catch (RuntimeException | Error e) {
      // The step failed to report its own failure, so close the connection to tell the caller.
      flow.disconnect();
      flow.failed(StatusException.of(e));
    }
    synchronized (this) {
      if (state != State.DUE) {
        state = hasEnded() ? State.ENDED : State.IDLE;
      }
      return state == State.DUE;
    }
  }

  /** Returns whether a step is queued or running. */
  public final synchronized boolean isScheduled() {
    return state != State.IDLE && state != State.ENDED;
  }

  /** Ends the work, so that no further step is scheduled. */
  protected final synchronized void markEnded() {
    state = isScheduled() ? State.ENDING : State.ENDED;
  }

  protected final synchronized boolean hasEnded() {
    return state == State.ENDING || state == State.ENDED;
  }
}
