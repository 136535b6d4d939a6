package dev.bobbin.protocol.internal.rpc;

import io.netty.channel.unix.DomainSocketAddress;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * The Unix socket through which containers reach their own node's service. Its name is abstract, so
 * it has no file, owner or mode, and goes with the process.
 *
 * <p>Any user can take such a name while it is free, and could pass a handshake on to the service's
 * port. So the server signs the name that it was reached by, and the client checks it.
 */
final class LocalSocket {
  /** The size of the kernel's buffer. Unlike TCP's it does not grow, and its default is 208 KiB. */
  static final int SEND_BUFFER_BYTES = 1 << 20;

  private LocalSocket() {}

  static DomainSocketAddress of(int port, long store) {
    return new DomainSocketAddress("\0bobbin-" + port + "-" + Long.toHexString(store));
  }

  /** Returns the name of a Unix socket as {@code ss} shows it, or "" for any other address. */
  static String nameOf(@Nullable SocketAddress address) {
    return address instanceof DomainSocketAddress local ? local.path().replace('\0', '@') : "";
  }
}
