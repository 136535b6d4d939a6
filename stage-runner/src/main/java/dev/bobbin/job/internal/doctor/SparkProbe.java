package dev.bobbin.job.internal.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.wire.EnginePort;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLException;

/**
 * Sends a node's Spark port the first request that an executor would. Its application is none of
 * Spark's, so the right answer is that the service does not know it. That takes no secret, and the
 * node logs nothing for it.
 */
record SparkProbe(String application, Duration timeout) {
  private static final byte RPC_REQUEST = 3;
  private static final byte RPC_FAILURE = 5;
  private static final int HEADER_BYTES = Long.BYTES + 1 + Long.BYTES + Integer.BYTES;
  private static final int MAX_ANSWER_BYTES = 4096;

  /** The first byte of that request, for each handshake. Without one, it registers an executor. */
  private static final Map<String, Integer> TAGS = Map.of("", 2, "sasl", 0xea, "aes", 0xfb);

  Optional<Finding> check(String host, EnginePort port) {
    String name = "Spark's port " + port.getPort();
    try (Socket socket = ProbeSockets.connect(host, port, timeout)) {
      socket.getOutputStream().write(request(TAGS.getOrDefault(port.getHandshake(), 0)));
      return isExpected(new DataInputStream(socket.getInputStream()))
          ? Optional.empty()
          : Optional.of(
              new Finding(
                  name + " is not answered by Bobbin.",
                  "See what else listens there, or redirects it."));
    } catch (SSLException | GeneralSecurityException e) {
      return Optional.of(
          new Finding(
              "TLS fails on " + name + ": " + e.getMessage(),
              "Check the certificate and the settings spark.ssl.rpc.* of the NodeManager."));
    } catch (IOException e) {
      return Optional.of(
          new Finding(
              name + " gives no answer from within the cluster.",
              "Open it between all nodes. If it is, the service may be at bobbin.service.max-connections: see RefusedBusy."));
    }
  }

  private byte[] request(int tag) {
    byte[] id = application.getBytes(UTF_8);
    int body = 1 + Integer.BYTES + id.length;
    ByteBuffer frame = ByteBuffer.allocate(HEADER_BYTES + body);
    frame.putLong(frame.capacity()).put(RPC_REQUEST).putLong(1).putInt(body);
    return frame.put((byte) tag).putInt(id.length).put(id).array();
  }

  private boolean isExpected(DataInputStream in) throws IOException {
    long length = in.readLong() - Long.BYTES - 1;
    return length > 0
        && length <= MAX_ANSWER_BYTES
        && in.readByte() == RPC_FAILURE
        && new String(in.readNBytes((int) length), UTF_8).contains(application);
  }
}
