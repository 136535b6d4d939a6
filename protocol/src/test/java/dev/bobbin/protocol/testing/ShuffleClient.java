package dev.bobbin.protocol.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableUtils;

/** One connection to a port that speaks the HTTP shuffle of MapReduce or Tez. */
public record ShuffleClient(Socket socket) implements AutoCloseable {
  /** {@code headers} has its names in lower case. */
  public record Response(int status, Map<String, String> headers, DataInputStream body) {
    /** Reads a header, and checks it against a partition that a {@link ShuffleJob} has written. */
    public Response hasHeader(String map, int partition, byte[] bytes) throws IOException {
      assertThat(readHeader())
          .containsExactly(map, bytes.length, bytes.length + ShuffleJob.RAW_SURPLUS, partition);
      return this;
    }

    /** Returns the id, the length, the length before compression and the partition. */
    public List<Object> readHeader() throws IOException {
      assertThat(status).isEqualTo(200);
      return List.of(Text.readString(body), readNumber(), readNumber(), readNumber());
    }

    public int readNumber() throws IOException {
      return WritableUtils.readVInt(body);
    }

    public Response hasBytes(byte[] bytes) throws IOException {
      assertThat(body.readNBytes(bytes.length)).isEqualTo(bytes);
      return this;
    }

    public Response hasMap(String map, int partition, List<byte[]> written) throws IOException {
      return hasHeader(map, partition, written.get(partition)).hasBytes(written.get(partition));
    }

    public void hasNoMore() throws IOException {
      assertThat(body.read()).isEqualTo(-1);
    }
  }

  public static ShuffleClient connect(int port) throws IOException {
    Socket socket = new Socket(Fixtures.LOOPBACK, port);
    socket.setSoTimeout(60_000);
    return new ShuffleClient(socket);
  }

  /** Makes a request as a reducer does, and checks the service's signature. */
  public Response get(ShuffleJob job, String query) throws IOException {
    String hash = ask(job, query);
    Response response = receive();
    if (response.status() == 200) {
      assertThat(response.headers())
          .containsEntry("replyhash", job.sign(hash))
          .containsEntry("name", "mapreduce")
          .containsEntry("version", "1.0.0");
    }
    return response;
  }

  /** Sends a request, and returns its signature. */
  public String ask(ShuffleJob job, String query) throws IOException {
    String uri = "/mapOutput?job=" + job.id() + "&" + query;
    String hash = job.sign(socket.getPort() + uri);
    send("GET " + uri + " HTTP/1.1", "name: mapreduce", "version: 1.0.0", "UrlHash: " + hash);
    return hash;
  }

  public ShuffleClient send(String... lines) throws IOException {
    socket.getOutputStream().write((String.join("\r\n", lines) + "\r\n\r\n").getBytes(UTF_8));
    return this;
  }

  public Response receive() throws IOException {
    int status = Integer.parseInt(readLine().split(" ", -1)[1]);
    Map<String, String> headers = new HashMap<>();
    for (String line = readLine(); !line.isEmpty(); line = readLine()) {
      String[] header = line.split(": *", 2);
      headers.put(header[0].toLowerCase(Locale.ROOT), header[1]);
    }
    String length = headers.get("content-length");
    InputStream in = socket.getInputStream();
    byte[] body = length == null ? in.readAllBytes() : in.readNBytes(Integer.parseInt(length));
    return new Response(status, headers, new DataInputStream(new ByteArrayInputStream(body)));
  }

  private String readLine() throws IOException {
    StringBuilder line = new StringBuilder();
    for (int next; (next = socket.getInputStream().read()) != '\n'; line.append((char) next)) {
      if (next < 0) {
        throw new EOFException("The service has closed the connection");
      }
    }
    return line.toString().strip();
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
