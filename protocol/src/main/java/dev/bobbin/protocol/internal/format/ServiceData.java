package dev.bobbin.protocol.internal.format;

import dev.bobbin.protocol.internal.auth.Secret;
import java.nio.ByteBuffer;

/** The data that YARN passes from an application to a node's service: the secret. */
public final class ServiceData {
  private static final FormatTag TAG = new FormatTag("Bobbin service data", 0x424f4244, 1);

  private ServiceData() {}

  public static ByteBuffer encode(Secret secret) {
    return TAG.write(ByteBuffer.allocate(FormatTag.BYTES + Secret.BYTES))
        .put(secret.toBytes())
        .flip();
  }

  /** Returns whether the data starts with Bobbin's magic number, whatever its version. */
  public static boolean isBobbins(ByteBuffer data) {
    return data.remaining() >= Integer.BYTES && data.getInt(data.position()) == TAG.magic();
  }

  public static Secret decode(ByteBuffer data) {
    ByteBuffer in = data.duplicate();
    TAG.check(in, "The service data", Secret.BYTES);
    byte[] secret = new byte[Secret.BYTES];
    in.get(secret);
    return Secret.of(secret);
  }
}
