package dev.bobbin.service.internal.front.spark.auth;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.security.GeneralSecurityException;
import java.util.List;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * AES-CTR, with one continuous key stream in each direction. It hides the bytes, but does not
 * detect changes to them.
 *
 * <p>This uses the JDK's cipher: Tink's encrypts whole messages, each with a new random IV.
 */
final class CtrCipher extends ConnectionCipher {
  static final String NAME = "AES/CTR/NoPadding";

  private final Cipher sending = Cipher.getInstance(NAME);
  private final Cipher receiving = Cipher.getInstance(NAME);

  CtrCipher(byte[] key, byte[] sendingIv, byte[] receivingIv) throws GeneralSecurityException {
    SecretKeySpec aesKey = new SecretKeySpec(key, "AES");
    sending.init(Cipher.ENCRYPT_MODE, aesKey, new IvParameterSpec(sendingIv));
    receiving.init(Cipher.DECRYPT_MODE, aesKey, new IvParameterSpec(receivingIv));
  }

  @Override
  void encrypt(byte[] plain, ByteBuf out) {
    out.writeBytes(sending.update(plain));
  }

  @Override
  protected void take(ByteBuf in, List<Object> out) {
    out.add(Unpooled.wrappedBuffer(receiving.update(bytesOf(in, in.readableBytes()))));
  }
}
