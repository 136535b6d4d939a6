package dev.bobbin.service.internal.front.spark.auth;

import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.Message;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.CallbackHandler;
import javax.security.auth.callback.PasswordCallback;
import javax.security.sasl.AuthorizeCallback;
import javax.security.sasl.Sasl;
import javax.security.sasl.SaslException;
import javax.security.sasl.SaslServer;
import org.jspecify.annotations.Nullable;

/** The SASL handshake: two rounds of DIGEST-MD5. */
final class SaslExchange {
  static final int TAG = 0xea;

  /** Spark breaks its Base64 into lines, and a usual secret takes two. */
  private static final Base64.Encoder BASE64 = Base64.getMimeEncoder(76, new byte[] {'\n'});

  final String application;
  private final SaslServer sasl;

  SaslExchange(Security security, String application, byte[] secret) throws SaslException {
    this.application = application;
    String protection = security.saslEncrypts() ? "auth-conf" : "auth-conf,auth";
    Map<String, String> options = Map.of(Sasl.SERVER_AUTH, "true", Sasl.QOP, protection);
    CallbackHandler handler =
        callbacks -> Arrays.stream(callbacks).forEach(callback -> answer(callback, secret));
    sasl = Sasl.createSaslServer("DIGEST-MD5", null, "default", options, handler);
  }

  private static void answer(Callback callback, byte[] secret) {
    if (callback instanceof PasswordCallback password) {
      password.setPassword(BASE64.encodeToString(secret).toCharArray());
    } else if (callback instanceof AuthorizeCallback authorize) {
      authorize.setAuthorized(
          authorize.getAuthenticationID().equals(authorize.getAuthorizationID()));
    }
  }

  Message answer(Fields request) throws SaslException {
    return new Message().putRaw(sasl.evaluateResponse(request.readBytes()));
  }

  boolean isComplete() {
    return sasl.isComplete();
  }

  /** Returns null if the client has asked for no encryption. */
  @Nullable ConnectionCipher cipher() {
    return "auth-conf".equals(sasl.getNegotiatedProperty(Sasl.QOP)) ? new SaslCipher(sasl) : null;
  }
}
