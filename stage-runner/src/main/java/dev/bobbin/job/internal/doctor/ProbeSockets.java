package dev.bobbin.job.internal.doctor;

import dev.bobbin.protocol.internal.wire.EnginePort;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/** Connects to the ports that a node has for other engines. */
final class ProbeSockets {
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

  private ProbeSockets() {}

  static Socket connect(String host, EnginePort port, Duration timeout)
      throws IOException, GeneralSecurityException {
    Socket socket = port.getTls() ? tlsSocket() : new Socket();
    try {
      socket.setSoTimeout((int) timeout.toMillis());
      socket.connect(new InetSocketAddress(host, port.getPort()), (int) timeout.toMillis());
      return socket;
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }

  private static Socket tlsSocket() throws IOException, GeneralSecurityException {
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, new TrustManager[] {new DatesOnly()}, null);
    return context.getSocketFactory().createSocket();
  }
}
