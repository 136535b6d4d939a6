package dev.bobbin.service.internal.front.spark.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.crypto.tink.subtle.AesGcmJce;
import com.google.crypto.tink.subtle.Hkdf;
import com.google.crypto.tink.subtle.Random;
import com.google.crypto.tink.subtle.X25519;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.Message;
import java.security.GeneralSecurityException;

/**
 * The AES handshake: each side sends an X25519 public key, sealed under the application's secret.
 *
 * @param reply for the client, in clear
 * @param cipher for all that follows
 */
record AesExchange(Message reply, ConnectionCipher cipher) {
  static final int TAG = 0xfb;
  private static final int KEY_BYTES = 16;
  private static final int NONCE_BYTES = 12;
  private static final int PUBLIC_KEY_BYTES = 32;

  /** Answers the fields that follow the application's id. */
  static AesExchange answer(Security security, String application, byte[] secret, Fields request)
      throws GeneralSecurityException {
    byte[] clientSalt = request.readBytes();
    byte[] clientSealed = request.readBytes();
    request.finish();
    if (clientSalt.length != KEY_BYTES
        || clientSealed.length != NONCE_BYTES + PUBLIC_KEY_BYTES + GcmCipher.TAG_BYTES) {
      throw StatusException.invalid("The AES handshake has fields of the wrong size");
    }
    byte[] challenge = encode(application, clientSalt, clientSealed).toBytes();
    byte[] clientContext = contextOf(application, clientSalt, new byte[0]);
    byte[] clientKey =
        sealer(secret, clientSalt, clientContext).decrypt(clientSealed, clientContext);

    byte[] privateKey = X25519.generatePrivateKey();
    byte[] salt = Random.randBytes(KEY_BYTES);
    byte[] context = contextOf(application, salt, challenge);
    byte[] sealed =
        sealer(secret, salt, context).encrypt(X25519.publicFromPrivate(privateKey), context);
    Message reply = encode(application, salt, sealed);

    byte[] shared = X25519.computeSharedSecret(privateKey, clientKey);
    byte[] transcript = new Message().putRaw(challenge).putRaw(reply.toBytes()).toBytes();
    return new AesExchange(reply, cipherOf(security, shared, transcript));
  }

  private static Message encode(String application, byte[] salt, byte[] sealed) {
    return new Message().putByte(TAG).putString(application).putBytes(salt).putBytes(sealed);
  }

  /** Returns the associated data that binds a public key to the handshake so far. */
  private static byte[] contextOf(String application, byte[] salt, byte[] earlier) {
    return new Message().putRaw(application.getBytes(UTF_8)).putRaw(salt).putRaw(earlier).toBytes();
  }

  private static AesGcmJce sealer(byte[] secret, byte[] salt, byte[] context)
      throws GeneralSecurityException {
    return new AesGcmJce(Hkdf.computeHkdf(GcmCipher.HKDF_MAC, secret, salt, context, KEY_BYTES));
  }

  private static ConnectionCipher cipherOf(Security security, byte[] shared, byte[] transcript)
      throws GeneralSecurityException {
    byte[] key = security.aesVersion() == 1 ? shared : derive(shared, transcript, "derivedKey");
    // The labels are the client's, so its input is what the service sends.
    return security.gcm()
        ? new GcmCipher(key)
        : new CtrCipher(
            key, derive(shared, transcript, "inputIv"), derive(shared, transcript, "outputIv"));
  }

  private static byte[] derive(byte[] shared, byte[] transcript, String label)
      throws GeneralSecurityException {
    return Hkdf.computeHkdf(
        GcmCipher.HKDF_MAC, shared, transcript, label.getBytes(UTF_8), KEY_BYTES);
  }
}
