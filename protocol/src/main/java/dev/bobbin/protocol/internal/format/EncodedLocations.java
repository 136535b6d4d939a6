package dev.bobbin.protocol.internal.format;

import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import java.nio.ByteBuffer;

/**
 * Encodes a shuffle's locations as the master sends them: the message, then a CRC32C. Every
 * executor asks for this large answer at once, so all are sent the same buffer.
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
    ByteBuffer message = Checksums.verify(ByteBuffer.wrap(bytes), "A shuffle's locations");
    return Io.call(() -> ShuffleLocations.parseFrom(message));
  }
}
