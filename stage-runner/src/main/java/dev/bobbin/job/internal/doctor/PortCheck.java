package dev.bobbin.job.internal.doctor;

import dev.bobbin.protocol.internal.wire.EnginePort;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/**
 * Tries a port that a node has for another engine.
 *
 * @param engine its name as people write it
 * @param tlsFix what to do if TLS fails
 * @param silenceFix what to do if there is no answer
 */
record PortCheck(String engine, String tlsFix, String silenceFix) {
  /** One request in the engine's protocol. */
  interface Exchange {
    boolean isAnsweredByBobbin(Socket socket) throws IOException;
  }

  /** The doctor does not have that engine's trust store, and sends nothing secret. */
  private static final class DatesOnly implements X509TrustManager {
    @Override
    public void checkServerTrusted(X509Certificate[] chain, String kind)
        throws CertificateException {
      chain[0].checkValidity();
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String kind)
        throws CertificateException {
      throw new CertificateException("This is no server");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }

  Optional<Finding> run(String host, EnginePort port, Duration timeout, Exchange exchange) {
    String name = engine + "'s port " + port.getPort();
    try (Socket socket = port.getTls() ? tlsSocket() : new Socket()) {
      socket.setSoTimeout((int) timeout.toMillis());
      socket.connect(new InetSocketAddress(host, port.getPort()), (int) timeout.toMillis());
      return exchange.isAnsweredByBobbin(socket)
          ? Optional.empty()
          : Optional.of(
              new Finding(
                  name + " is not answered by Bobbin.",
                  "See what else listens there, or redirects it."));
    } catch (SSLException | GeneralSecurityException e) {
      return Optional.of(new Finding("TLS fails on " + name + ": " + e.getMessage(), tlsFix));
    } catch (IOException e) {
      return Optional.of(
          new Finding(name + " gives no answer from within the cluster.", silenceFix));
    }
  }

  private static Socket tlsSocket() throws IOException, GeneralSecurityException {
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, new TrustManager[] {new DatesOnly()}, null);
    return context.getSocketFactory().createSocket();
  }
}
