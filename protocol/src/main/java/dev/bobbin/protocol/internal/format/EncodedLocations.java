package dev.bobbin.protocol.internal.format;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * A shuffle's locations as the master sends them: the message, then a CRC32C. They are the one
 * large answer that every executor wants at once, so all callers are sent the same buffer.
 */
public final class EncodedLocations {
  private EncodedLocations() {}

  /** Returns a direct buffer, which a socket takes without a copy. */
  public static ByteBuffer encode(ShuffleLocations locations) {
    byte[] message = locations.toByteArray();
    return ByteBuffer.allocateDirect(message.length + Checksums.BYTES)
        .put(message)
        .putInt(Checksums.of(message, 0, message.length))
        .flip();
  }

  public static ShuffleLocations decode(byte[] bytes) {
    try {
      return ShuffleLocations.parseFrom(
          Checksums.verify(ByteBuffer.wrap(bytes), "A shuffle's locations"));
    } catch (IOException e) {
      throw StatusException.of(e);
    }
  }
}
