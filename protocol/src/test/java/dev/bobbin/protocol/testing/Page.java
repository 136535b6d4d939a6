package dev.bobbin.protocol.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.util.stream.Stream;

/** The answer to one HTTP request. Redirects are not followed. */
public record Page(int status, String headers, String body) {
  public static Page get(String url, String... headers) throws IOException {
    return getFrom(Fixtures.LOOPBACK, url, headers);
  }

  /** As {@link #get}, from another loopback address. */
  public static Page getFrom(String source, String url, String... headers) throws IOException {
    URI target = URI.create(url);
    try (Socket socket =
        new Socket(target.getHost(), target.getPort(), InetAddress.getByName(source), 0)) {
      socket.setSoTimeout(60_000);
      String path = url.substring(url.indexOf('/', "http://".length()));
      socket
          .getOutputStream()
          .write(
              Stream.concat(
                      Stream.of("GET " + path + " HTTP/1.0", "Host: " + target.getAuthority()),
                      Stream.of(headers))
                  .collect(joining("\r\n", "", "\r\n\r\n"))
                  .getBytes(UTF_8));
      String[] parts =
          new String(socket.getInputStream().readAllBytes(), UTF_8).split("\r\n\r\n", 2);
      return new Page(Integer.parseInt(parts[0].split(" ", 3)[1]), parts[0], parts[1]);
    }
  }
}
