package dev.bobbin.protocol.internal.format;

import java.nio.ByteBuffer;

/**
 * The data that YARN passes from a node's service to every container. It holds nothing secret.
 *
 * @param protocolVersion the newest version that the service speaks. Nothing acts on it, since the
 *     handshake agrees on the version; it stays because released clients expect this layout.
 */
public record ServiceMetadata(int port, int protocolVersion, long store) {
  private static final FormatTag TAG = new FormatTag("Bobbin service metadata", 0x424f424d, 1);
  private static final int FIELD_BYTES = 2 * Integer.BYTES + Long.BYTES;

  public ByteBuffer encode() {
    return TAG.write(ByteBuffer.allocate(FormatTag.BYTES + FIELD_BYTES))
        .putInt(port)
        .putInt(protocolVersion)
        .putLong(store)
        .flip();
  }

  public static ServiceMetadata decode(ByteBuffer data) {
    ByteBuffer in = data.duplicate();
    TAG.check(in, "The aux service's metadata", FIELD_BYTES);
    return new ServiceMetadata(in.getInt(), in.getInt(), in.getLong());
  }
}
