package dev.bobbin.protocol.internal.rpc;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.protobuf.ByteString;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.Status;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Locale;

/**
 * The two opening messages of a handshake, as sent. Each side proves the secret by signing them
 * under its own label, which covers the identity, the versions and both nonces.
 */
record Transcript(ByteString hello, ByteString challenge) {
  static final int MAGIC = 0x424f4242;

  private static final int NONCE_BYTES = 16;
  private static final SecureRandom RANDOM = new SecureRandom();

  enum Side {
    CLIENT,
    SERVER
  }

  static ByteString nonce() {
    byte[] nonce = new byte[NONCE_BYTES];
    RANDOM.nextBytes(nonce);
    return ByteString.copyFrom(nonce);
  }

  ByteString sign(Side side, Secret secret) {
    return ByteString.copyFrom(
        secret.sign(side.name().getBytes(US_ASCII), hello.toByteArray(), challenge.toByteArray()));
  }

  void verify(Side side, Secret secret, ByteString mac) {
    if (!MessageDigest.isEqual(sign(side, secret).toByteArray(), mac.toByteArray())) {
      throw new StatusException(
          Status.UNAUTHENTICATED,
          "Authentication failed: the %s does not have the application's secret"
              .formatted(side.name().toLowerCase(Locale.ROOT)));
    }
  }
}
