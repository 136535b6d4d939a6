package dev.bobbin.service.internal.spark.auth;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.security.GeneralSecurityException;
import java.util.List;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * One unbroken key stream in each direction. It hides bytes, and does not notice changes to them.
 */
final class CtrCipher extends LinkCipher {
  static final String NAME = "AES/CTR/NoPadding";

  private final Cipher sending = Cipher.getInstance(NAME);
  private final Cipher receiving = Cipher.getInstance(NAME);

  CtrCipher(byte[] key, byte[] sendingIv, byte[] receivingIv) throws GeneralSecurityException {
    sending.init(
        Cipher.ENCRYPT_MODE, new SecretKeySpec(key, "AES"), new IvParameterSpec(sendingIv));
    receiving.init(
        Cipher.DECRYPT_MODE, new SecretKeySpec(key, "AES"), new IvParameterSpec(receivingIv));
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
