package dev.bobbin.job.internal.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.wire.EnginePort;
import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLException;

/**
 * Asks a node's MapReduce or Tez port for a map of a job that does not exist. The right answer is a
 * 401, which takes no secret, and for which the node logs nothing.
 */
record HttpProbe(Duration timeout) {
  /** The engines whose ports it can try, with their names as people write them. */
  static final Map<String, String> ENGINES = Map.of("mapreduce", "MapReduce", "tez", "Tez");

  private static final String REQUEST =
      String.join(
          "\r\n",
          "GET /mapOutput?job=job_0_0000&dag=0&reduce=0&map=none HTTP/1.1",
          "name: mapreduce",
          "version: 1.0.0",
          "",
          "");
  private static final String EXPECTED = "HTTP/1.1 401";

  Optional<Finding> check(String host, EnginePort port) {
    String name = ENGINES.get(port.getEngine()) + "'s port " + port.getPort();
    try (Socket socket = ProbeSockets.connect(host, port, timeout)) {
      socket.getOutputStream().write(REQUEST.getBytes(UTF_8));
      return new String(socket.getInputStream().readNBytes(EXPECTED.length()), UTF_8)
              .equals(EXPECTED)
          ? Optional.empty()
          : Optional.of(
              new Finding(
                  name + " is not answered by Bobbin.",
                  "See what else listens there, or redirects it."));
    } catch (SSLException | GeneralSecurityException e) {
      return Optional.of(
          new Finding(
              "TLS fails on " + name + ": " + e.getMessage(),
              "Check the certificate that the NodeManager's ssl-server.xml names."));
    } catch (IOException e) {
      return Optional.of(
          new Finding(
              name + " gives no answer from within the cluster.", "Open it between all nodes."));
    }
  }
}
