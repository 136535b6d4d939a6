package dev.bobbin.protocol.internal.rpc;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.Status;
import java.util.function.Function;

/** Decides who may connect to a server. It runs on event loops, so it must not block. */
public interface Authenticator {

  /** Returns the secret that the caller must prove, or throws {@link StatusException}. */
  Secret secretOf(Identity caller);

  /** Returns the session for an authenticated caller, or throws {@link StatusException}. */
  Session admit(Identity caller);

  /** Returns the identity of the store behind this port, or zero if there is none. */
  default long store() {
    return 0;
  }

  /** Admits one attempt's containers, and the application's clients outside the cluster. */
  static Authenticator forAttempt(
      Identity self, Secret secret, Function<Identity, Session> sessions) {
    return new Authenticator() {
      @Override
      public Secret secretOf(Identity caller) {
        if (!caller.application().equals(self.application())) {
          throw new StatusException(
              Status.UNAUTHENTICATED, "This port does not belong to " + caller.application());
        }
        return secret;
      }

      @Override
      public Session admit(Identity caller) {
        if (caller.isContainer() && caller.attempt() != self.attempt()) {
          throw StatusException.fenced(caller + " does not belong to attempt " + self.attempt());
        }
        return sessions.apply(caller);
      }
    };
  }
}
