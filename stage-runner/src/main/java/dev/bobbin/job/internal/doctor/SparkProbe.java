package dev.bobbin.job.internal.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.wire.EnginePort;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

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
    return new PortCheck(
            "Spark",
            "Check the certificate and the settings spark.ssl.rpc.* of the NodeManager.",
            "Open it between all nodes. If it is, the service may be at bobbin.service.max-connections: see RefusedBusy.")
        .run(
            host,
            port,
            timeout,
            socket -> {
              socket.getOutputStream().write(request(TAGS.getOrDefault(port.getHandshake(), 0)));
              return isExpected(new DataInputStream(socket.getInputStream()));
            });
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
