package dev.bobbin.service.internal;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.rpc.Authenticator;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.disk.NodeStorage;
import dev.bobbin.service.internal.recovery.ApplicationRecord;
import dev.bobbin.service.internal.recovery.RecoveryState;
import dev.bobbin.service.internal.shuffle.Merger;
import java.security.MessageDigest;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The applications that may use this node, each with its secret and the store of its latest
 * attempt. A newer attempt fences the one before and deletes its blocks.
 *
 * <p>Only {@link #record} blocks. It runs in the background after each change, and on a worker
 * before a caller's first request, so nothing is acknowledged that a restart would sweep out. Its
 * lock comes before this object's.
 */
final class ApplicationRegistry implements Authenticator {
  /** The store is absent until the first container of the application is seen. */
  private record Registration(Secret secret, int attempt, @Nullable AttemptStore store) {}

  private final long identity;
  private final NodeDescriber facts;
  private final NodeStorage storage;
  private final Merger merger;
  private final RecoveryState recovery;
  private final Executor recorder;
  private final Object recording = new Object();
  private final Map<String, Registration> applications = new HashMap<>();
  private final Set<String> unrecorded = new HashSet<>();
  private @Nullable String beingRecorded;

  ApplicationRegistry(
      long identity,
      NodeDescriber facts,
      Merger merger,
      RecoveryState recovery,
      Executor recorder) {
    this.identity = identity;
    this.merger = merger;
    this.facts = facts;
    storage = facts.storage();
    this.recovery = recovery;
    this.recorder = recorder;
  }

  synchronized void restore(String application, ApplicationRecord found) {
    AttemptStore store =
        found.attempt() == 0
            ? null
            : new AttemptStore(storage, merger, application, found.attempt());
    applications.put(application, new Registration(found.secret(), found.attempt(), store));
    if (store != null) {
      storage.inBackground(store.shuffles::load);
    }
  }

  /**
   * Returns whether the application is new here. YARN repeats this for every container, and in any
   * order after a restart.
   *
   * @param attempt of the container that brought the secret, or zero if that is not known
   */
  synchronized boolean register(String application, int attempt, Secret secret) {
    Registration known = applications.get(application);
    if (known == null) {
      change(application, new Registration(secret, 0, null));
    } else if ((attempt == 0 || attempt >= known.attempt())
        && !MessageDigest.isEqual(secret.toBytes(), known.secret().toBytes())) {
      change(application, new Registration(secret, known.attempt(), known.store()));
    }
    sawAttempt(application, attempt);
    return known == null;
  }

  /** Deletes the application's blocks, and returns whether it was known. */
  synchronized boolean unregister(String application) {
    Registration known = applications.get(application);
    if (known != null) {
      change(application, null);
      retire(known);
    } else if (recovery.isUnread(application)) {
      // Without its record, the next start sweeps out its blocks.
      change(application, null);
    }
    return known != null;
  }

  synchronized void sawAttempt(String application, int attempt) {
    Registration known = applications.get(application);
    if (known != null && attempt > known.attempt()) {
      change(
          application,
          new Registration(
              known.secret(), attempt, new AttemptStore(storage, merger, application, attempt)));
      retire(known);
    }
  }

  /** Returns the store of the container's attempt, unless that is unknown or fenced. */
  synchronized Optional<AttemptStore> storeOf(Identity container) {
    return Optional.ofNullable(applications.get(container.application()))
        .filter(known -> known.attempt() == container.attempt())
        .map(Registration::store);
  }

  /** Returns the bytes that each application has on the disks. */
  synchronized Map<String, Long> diskUse() {
    Map<String, Long> used = new HashMap<>();
    applications.forEach(
        (application, known) ->
            used.put(application, known.store() == null ? 0 : known.store().blocks.usedBytes()));
    return used;
  }

  @Override
  public long store() {
    return identity;
  }

  @Override
  public synchronized Secret secretOf(Identity caller) {
    Registration known = applications.get(caller.application());
    if (known == null) {
      throw new StatusException(
          Status.UNKNOWN_APPLICATION,
          "No container of "
              + caller.application()
              + " was started on this node with Bobbin's service data");
    }
    return known.secret();
  }

  @Override
  public synchronized Session admit(Identity caller) {
    sawAttempt(caller.application(), caller.attempt());
    AttemptStore store =
        storeOf(caller)
            .orElseThrow(
                () ->
                    new StatusException(
                        Status.FENCED,
                        caller + " does not belong to the application's running attempt"));
    Session session = new StoreSession(facts, store, caller.container());
    AtomicBoolean recorded = new AtomicBoolean();
    return request -> {
      if (!recorded.get() && awaitsRecording(caller.application())) {
        record(caller.application());
      }
      recorded.set(true);
      return session.serve(request);
    };
  }

  private void change(String application, @Nullable Registration registration) {
    applications.compute(application, (same, before) -> registration);
    if (unrecorded.add(application)) {
      recorder.execute(() -> record(application));
    }
  }

  private synchronized boolean awaitsRecording(String application) {
    return unrecorded.contains(application) || application.equals(beingRecorded);
  }

  private void record(String application) {
    synchronized (recording) {
      Registration current;
      synchronized (this) {
        if (!unrecorded.remove(application)) {
          return;
        }
        current = applications.get(application);
        beingRecorded = application;
      }
      if (current == null) {
        recovery.forget(application);
      } else {
        recovery.save(application, new ApplicationRecord(current.attempt(), current.secret()));
      }
      synchronized (this) {
        beingRecorded = null;
      }
    }
  }

  private void retire(Registration registration) {
    if (registration.store() != null) {
      registration.store().destroy();
    }
  }
}
