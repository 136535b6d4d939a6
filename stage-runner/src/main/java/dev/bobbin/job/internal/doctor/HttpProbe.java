package dev.bobbin.job.internal.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.bobbin.protocol.internal.wire.EnginePort;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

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
    return new PortCheck(
            requireNonNull(ENGINES.get(port.getEngine())),
            "Check the certificate that the NodeManager's ssl-server.xml names.",
            "Open it between all nodes.")
        .run(host, port, timeout, HttpProbe::isRefused);
  }

  private static boolean isRefused(Socket socket) throws IOException {
    socket.getOutputStream().write(REQUEST.getBytes(UTF_8));
    return new String(socket.getInputStream().readNBytes(EXPECTED.length()), UTF_8)
        .equals(EXPECTED);
  }
}
