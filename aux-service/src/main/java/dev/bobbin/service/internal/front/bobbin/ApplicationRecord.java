package dev.bobbin.service.internal.front.bobbin;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.FormatTag;
import java.nio.ByteBuffer;

/**
 * An application's recovery record. Stored as a format tag, the two fields and a CRC32C.
 *
 * @param attempt the highest attempt that the node has seen, or zero
 */
public record ApplicationRecord(int attempt, Secret secret) {
  private static final FormatTag TAG = new FormatTag("a Bobbin application record", 0x424f4241, 1);
  private static final int FIELD_BYTES = Integer.BYTES + Secret.BYTES;

  public ByteBuffer encode() {
    ByteBuffer out = ByteBuffer.allocate(FormatTag.BYTES + FIELD_BYTES + Checksums.BYTES);
    return Checksums.seal(TAG.write(out).putInt(attempt).put(secret.toBytes()));
  }

  public static ApplicationRecord decode(ByteBuffer bytes, Object file) {
    TAG.check(Checksums.verify(bytes, file), file);
    int attempt = bytes.remaining() == FIELD_BYTES ? bytes.getInt() : -1;
    if (attempt < 0) {
      throw StatusException.corrupt(file + " holds no attempt and secret");
    }
    byte[] key = new byte[Secret.BYTES];
    bytes.get(key);
    return new ApplicationRecord(attempt, Secret.of(key));
  }
}
