package dev.bobbin.protocol.testing;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;

/**
 * A network between clients and one server on this machine, which can damage, cut or hold up what
 * it carries.
 */
public final class Wire implements AutoCloseable {
  /** One direction of all connections. Its faults count bytes from the moment that they are set. */
  public static final class Lane {
    private long carried;
    private long flipAt = -1;
    private long cutAt = -1;
    private boolean blocked;

    public synchronized long carried() {
      return carried;
    }

    public synchronized void flipAfter(long bytes) {
      flipAt = carried + bytes;
    }

    public synchronized void cutAfter(long bytes) {
      cutAt = carried + bytes;
    }

    /** Stops taking bytes from the sender, as a machine that is switched off does. */
    public synchronized void setBlocked(boolean value) {
      blocked = value;
      notifyAll();
    }

    /** Returns how many of the bytes get through. */
    private synchronized int pass(byte[] bytes, int length) throws InterruptedException {
      while (blocked) {
        wait();
      }
      int passed = cutAt >= carried ? (int) Math.min(length, cutAt - carried) : length;
      if (flipAt >= carried && flipAt < carried + passed) {
        bytes[(int) (flipAt - carried)] ^= 0x10;
      }
      cutAt = passed < length ? -1 : cutAt;
      carried += passed;
      return passed;
    }
  }

  public final Lane toServer = new Lane();
  public final Lane toClient = new Lane();

  private final ServerSocket listener;
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("wire"));

  /** Listens on the server's host. */
  public Wire(Address server) throws IOException {
    listener = new ServerSocket(0, 50, InetAddress.getByName(server.host()));
    threads.execute(() -> accept(server));
  }

  public int port() {
    return listener.getLocalPort();
  }

  /** Keeps out clients that have not connected yet, as a fault on their own side would. */
  public void refuseNewConnections() throws IOException {
    listener.close();
  }

  private void accept(Address server) {
    try {
      while (true) {
        Socket near = listener.accept();
        sockets.add(near);
        Socket far = new Socket(server.host(), server.port());
        sockets.add(far);
        threads.execute(() -> carry(near, far, toServer));
        threads.execute(() -> carry(far, near, toClient));
      }
    } catch (IOException | RejectedExecutionException closed) {
      // The test is over.
    }
  }

  private static void carry(Socket from, Socket to, Lane lane) {
    byte[] bytes = new byte[16 << 10];
    try (from;
        to) {
      to.setTcpNoDelay(true);
      for (int read; (read = from.getInputStream().read(bytes)) > 0; ) {
        int passed = lane.pass(bytes, read);
        to.getOutputStream().write(bytes, 0, passed);
        if (passed < read) {
          return;
        }
      }
    } catch (IOException | InterruptedException closed) {
      // Both ends learn of it from their sockets.
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    threads.shutdownNow();
    for (Socket socket : sockets) {
      socket.close();
    }
  }
}
