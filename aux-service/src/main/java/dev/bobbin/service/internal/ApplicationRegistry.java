package dev.bobbin.service.internal;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.rpc.Gatekeeper;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.disk.NodeStorage;
import dev.bobbin.service.internal.shuffle.Merger;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The applications that may use this node, each with its secret and the store of its latest
 * attempt. A newer attempt fences the one before and deletes its blocks. Nothing here blocks.
 */
final class ApplicationRegistry implements Gatekeeper {

  /** The store is absent until the first container of the application is seen. */
  private record Registration(Secret secret, int attempt, @Nullable AttemptStore store) {}

  private final NodeStorage storage;
  private final Merger merger;
  private final Map<String, Registration> applications = new HashMap<>();

  ApplicationRegistry(NodeStorage storage, Merger merger) {
    this.merger = merger;
    this.storage = storage;
  }

  /** Returns whether the application is new here. YARN repeats this for every container. */
  synchronized boolean register(String application, Secret secret) {
    Registration known = applications.get(application);
    applications.put(
        application,
        known == null
            ? new Registration(secret, 0, null)
            : new Registration(secret, known.attempt(), known.store()));
    return known == null;
  }

  /** Deletes the application's blocks, and returns whether it was known. */
  synchronized boolean unregister(String application) {
    Registration known = applications.remove(application);
    if (known != null) {
      retire(known);
    }
    return known != null;
  }

  synchronized void sawAttempt(Identity container) {
    Registration known = applications.get(container.application());
    if (known != null && container.attempt() > known.attempt()) {
      retire(known);
      applications.put(
          container.application(),
          new Registration(
              known.secret(),
              container.attempt(),
              new AttemptStore(storage, merger, container.application(), container.attempt())));
    }
  }

  /** Returns the store of the container's attempt, unless that is unknown or fenced. */
  synchronized Optional<AttemptStore> storeOf(Identity container) {
    return Optional.ofNullable(applications.get(container.application()))
        .filter(known -> known.attempt() == container.attempt())
        .map(Registration::store);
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
    sawAttempt(caller);
    AttemptStore store =
        storeOf(caller)
            .orElseThrow(
                () ->
                    new StatusException(
                        Status.FENCED,
                        caller + " does not belong to the application's running attempt"));
    return new StoreSession(store, caller.container());
  }

  private void retire(Registration registration) {
    if (registration.store() != null) {
      registration.store().destroy();
    }
  }
}
