package dev.bobbin.service.internal.runtime;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.FormatTag;
import java.nio.ByteBuffer;
import java.security.SecureRandom;

/**
 * The node's identity, as its clients know it. Stored as a format tag, the two fields and a CRC32C.
 *
 * @param store random, and never zero
 * @param port zero until the service has listened
 */
record NodeRecord(long store, int port) {
  private static final FormatTag TAG = new FormatTag("a Bobbin node record", 0x424f424e, 1);
  private static final int FIELD_BYTES = Long.BYTES + Integer.BYTES;

  static NodeRecord fresh() {
    return new NodeRecord(new SecureRandom().nextLong() | 1, 0);
  }

  ByteBuffer encode() {
    return Checksums.seal(
        TAG.write(ByteBuffer.allocate(FormatTag.BYTES + FIELD_BYTES + Checksums.BYTES))
            .putLong(store)
            .putInt(port));
  }

  static NodeRecord decode(ByteBuffer bytes, Object file) {
    TAG.check(Checksums.verify(bytes, file), file);
    NodeRecord record =
        bytes.remaining() == FIELD_BYTES ? new NodeRecord(bytes.getLong(), bytes.getInt()) : null;
    if (record == null || record.store == 0 || record.port >>> Short.SIZE != 0) {
      throw StatusException.corrupt(file + " holds no store and port");
    }
    return record;
  }
}
