package dev.bobbin.service.internal.spark.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.spark.wire.Fields;
import dev.bobbin.service.internal.spark.wire.Message;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.spec.X509EncodedKeySpec;
import java.util.Arrays;
import javax.crypto.Cipher;
import javax.crypto.KeyAgreement;

/**
 * The AES handshake: each side sends an X25519 public key, sealed under the application's secret.
 *
 * @param reply for the client, in clear
 * @param cipher for all that follows
 */
record AesExchange(Message reply, LinkCipher cipher) {
  static final int TAG = 0xfb;
  private static final int KEY_BYTES = 16;
  private static final int NONCE_BYTES = 12;
  private static final int PUBLIC_KEY_BYTES = 32;
  private static final String CURVE = "X25519";

  /** Answers the fields that follow the application's id. */
  static AesExchange answer(Security security, String application, byte[] secret, Fields request)
      throws GeneralSecurityException {
    byte[] clientSalt = request.readBytes();
    byte[] clientSealed = request.readBytes();
    request.finish();
    if (clientSalt.length != KEY_BYTES
        || clientSealed.length != NONCE_BYTES + PUBLIC_KEY_BYTES + Crypto.TAG_BYTES) {
      throw StatusException.invalid("The AES handshake has fields of the wrong size");
    }
    byte[] challenge = encode(application, clientSalt, clientSealed).toBytes();
    byte[] clientKey =
        sealing(
                Cipher.DECRYPT_MODE,
                application,
                secret,
                clientSalt,
                new byte[0],
                Arrays.copyOf(clientSealed, NONCE_BYTES))
            .doFinal(clientSealed, NONCE_BYTES, clientSealed.length - NONCE_BYTES);

    KeyPair own = KeyPairGenerator.getInstance(CURVE).generateKeyPair();
    // An encoded public key is a fixed prefix and the raw key.
    byte[] encoded = own.getPublic().getEncoded();
    int raw = encoded.length - PUBLIC_KEY_BYTES;
    byte[] salt = Crypto.random(KEY_BYTES);
    byte[] nonce = Crypto.random(NONCE_BYTES);
    byte[] sealed =
        sealing(Cipher.ENCRYPT_MODE, application, secret, salt, challenge, nonce)
            .doFinal(encoded, raw, PUBLIC_KEY_BYTES);
    Message reply = encode(application, salt, new Message().putRaw(nonce).putRaw(sealed).toBytes());

    System.arraycopy(clientKey, 0, encoded, raw, PUBLIC_KEY_BYTES);
    KeyAgreement agreement = KeyAgreement.getInstance(CURVE);
    agreement.init(own.getPrivate());
    agreement.doPhase(
        KeyFactory.getInstance(CURVE).generatePublic(new X509EncodedKeySpec(encoded)), true);
    byte[] transcript = new Message().putRaw(challenge).putRaw(reply.toBytes()).toBytes();
    return new AesExchange(reply, cipherOf(security, agreement.generateSecret(), transcript));
  }

  private static Message encode(String application, byte[] salt, byte[] sealed) {
    return new Message().putByte(TAG).putString(application).putBytes(salt).putBytes(sealed);
  }

  private static Cipher sealing(
      int mode, String application, byte[] secret, byte[] salt, byte[] earlier, byte[] nonce)
      throws GeneralSecurityException {
    byte[] context =
        new Message().putRaw(application.getBytes(UTF_8)).putRaw(salt).putRaw(earlier).toBytes();
    Cipher cipher = Crypto.gcm(mode, Crypto.hkdf(secret, salt, context, KEY_BYTES), nonce);
    cipher.updateAAD(context);
    return cipher;
  }

  private static LinkCipher cipherOf(Security security, byte[] shared, byte[] transcript)
      throws GeneralSecurityException {
    byte[] key = security.aesVersion() == 1 ? shared : derive(shared, transcript, "derivedKey");
    // The labels are from the client's side.
    return security.gcm()
        ? new GcmCipher(key)
        : new CtrCipher(
            key, derive(shared, transcript, "inputIv"), derive(shared, transcript, "outputIv"));
  }

  private static byte[] derive(byte[] shared, byte[] transcript, String label)
      throws GeneralSecurityException {
    return Crypto.hkdf(shared, transcript, label.getBytes(UTF_8), KEY_BYTES);
  }
}
