package dev.bobbin.service.internal.spark.auth;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.spark.wire.Message;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.List;
import javax.crypto.Cipher;
import org.jspecify.annotations.Nullable;

/**
 * Messages of an {@code i64} length that counts itself, a header, and sealed segments of 32 KiB.
 * The header is its own length in a byte, a salt as long as the key, and the start of each
 * segment's nonce. The message's key is derived from the salt and the length.
 */
final class GcmCipher extends LinkCipher {
  private static final int SEGMENT_BYTES = 32 << 10;
  private static final int PLAIN_SEGMENT_BYTES = SEGMENT_BYTES - Crypto.TAG_BYTES;
  private static final int NONCE_PREFIX_BYTES = 7;

  /** The segments of one message, in order. */
  private final class Segments {
    private final byte[] messageKey;
    private final byte[] noncePrefix;
    private int next;

    Segments(long length, byte[] saltAndPrefix) throws GeneralSecurityException {
      messageKey =
          Crypto.hkdf(
              key,
              Arrays.copyOf(saltAndPrefix, key.length),
              new Message().putLong(length).toBytes(),
              key.length);
      noncePrefix = Arrays.copyOfRange(saltAndPrefix, key.length, saltAndPrefix.length);
    }

    Cipher next(int mode, boolean last) throws GeneralSecurityException {
      return Crypto.gcm(
          mode,
          messageKey,
          new Message().putRaw(noncePrefix).putInt(next++).putByte(last ? 1 : 0).toBytes());
    }
  }

  private final byte[] key;
  private final int headerBytes;
  private @Nullable Segments arriving;
  private long arrivingLeft;

  GcmCipher(byte[] key) {
    this.key = key;
    headerBytes = 1 + key.length + NONCE_PREFIX_BYTES;
  }

  @Override
  void encrypt(byte[] plain, ByteBuf out) throws GeneralSecurityException {
    int count = (plain.length + PLAIN_SEGMENT_BYTES - 1) / PLAIN_SEGMENT_BYTES;
    int length = Long.BYTES + headerBytes + plain.length + count * Crypto.TAG_BYTES;
    byte[] saltAndPrefix = Crypto.random(headerBytes - 1);
    Segments segments = new Segments(length, saltAndPrefix);
    out.writeLong(length).writeByte(headerBytes).writeBytes(saltAndPrefix);
    for (int start = 0; start < plain.length; start += PLAIN_SEGMENT_BYTES) {
      int left = plain.length - start;
      out.writeBytes(
          segments
              .next(Cipher.ENCRYPT_MODE, left <= PLAIN_SEGMENT_BYTES)
              .doFinal(plain, start, Math.min(left, PLAIN_SEGMENT_BYTES)));
    }
  }

  @Override
  protected void take(ByteBuf in, List<Object> out) throws GeneralSecurityException {
    if (arriving == null) {
      if (in.readableBytes() >= Long.BYTES + headerBytes) {
        long length = in.readLong();
        arrivingLeft = length - Long.BYTES - headerBytes;
        if (in.readByte() != headerBytes || length < 0 || arrivingLeft < Crypto.TAG_BYTES) {
          throw StatusException.invalid(
              "The client does not encrypt with GCM, or with another spark.network.crypto.authEngineVersion");
        }
        arriving = new Segments(length, bytesOf(in, headerBytes - 1));
      }
      return;
    }
    int sealed = (int) Math.min(arrivingLeft, SEGMENT_BYTES);
    if (in.readableBytes() >= sealed) {
      arrivingLeft -= sealed;
      try {
        out.add(
            Unpooled.wrappedBuffer(
                arriving
                    .next(Cipher.DECRYPT_MODE, arrivingLeft == 0)
                    .doFinal(bytesOf(in, sealed))));
      } catch (GeneralSecurityException e) {
        throw StatusException.corrupt("An encrypted message was changed on its way");
      }
      if (arrivingLeft == 0) {
        arriving = null;
      }
    }
  }
}
