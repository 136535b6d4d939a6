package dev.bobbin.service.internal.front;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.wire.PutCopy;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts or decrypts one part of a copy, in numbered records of AES-GCM. The key comes from the
 * application's secret and the whole request, with its salt, so no two parts share one.
 */
final class CopyCipher {
  static final int SALT_BYTES = 16;

  /** The plain bytes in each record but the last. */
  static final int PLAIN_BYTES = 16 << 10;

  private static final int TAG_BYTES = 16;
  private static final int NONCE_BYTES = 12;
  static final int RECORD_BYTES = PLAIN_BYTES + TAG_BYTES;

  private final int mode;
  private final SecretKeySpec key;
  private final Cipher cipher;
  private long records;

  /** {@code mode} is {@link Cipher#ENCRYPT_MODE} or {@link Cipher#DECRYPT_MODE}. */
  CopyCipher(int mode, Secret secret, PutCopy request) {
    this.mode = mode;
    String part =
        "%s %s %d"
            .formatted(
                request.getItem().getBlock(), request.getItem().getUpload(), request.getOffset());
    key =
        new SecretKeySpec(
            secret.sign(part.getBytes(UTF_8), request.getSalt().toByteArray()), "AES");
    try {
      cipher = Cipher.getInstance("AES/GCM/NoPadding");
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("Every JVM has AES-GCM", e);
    }
  }

  /** Converts what has been put into a buffer as the next record, and clears the buffer. */
  byte[] convert(ByteBuffer record) {
    byte[] nonce = ByteBuffer.allocate(NONCE_BYTES).putLong(records++).array();
    try {
      cipher.init(mode, key, new GCMParameterSpec(TAG_BYTES * Byte.SIZE, nonce));
      return cipher.doFinal(record.array(), record.arrayOffset(), record.position());
    } catch (AEADBadTagException e) {
      throw StatusException.corrupt("A copy was changed on its way");
    } catch (GeneralSecurityException e) {
      throw StatusException.invalid("Cannot convert a copy: " + e);
    } finally {
      record.clear();
    }
  }
}
