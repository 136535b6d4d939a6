package dev.bobbin.protocol.internal.format;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import java.nio.ByteBuffer;

/** The magic number and version that open each of Bobbin's formats. */
public record FormatTag(String format, int magic, int version) {
  public static final int BYTES = 8;

  public ByteBuffer write(ByteBuffer out) {
    return out.putInt(magic).putInt(version);
  }

  /** Reads the tag, and fails with a message that names {@code resource} if it is another. */
  public void check(ByteBuffer in, Object resource) {
    if (in.remaining() < BYTES) {
      throw StatusException.corrupt(resource + " is too short to be " + format);
    }
    int foundMagic = in.getInt();
    if (foundMagic != magic) {
      throw StatusException.corrupt(
          "%s is not %s: expected magic %08x, found %08x"
              .formatted(resource, format, magic, foundMagic));
    }
    int foundVersion = in.getInt();
    if (foundVersion != version) {
      throw new StatusException(
          Status.UNSUPPORTED_VERSION,
          "%s has format version %d; this Bobbin reads %d"
              .formatted(resource, foundVersion, version));
    }
  }

  /** As {@link #check(ByteBuffer, Object)}, and requires this many bytes after the tag. */
  public void check(ByteBuffer in, Object resource, int following) {
    check(in, resource);
    if (in.remaining() < following) {
      throw StatusException.corrupt(resource + " is cut short");
    }
  }
}
