package dev.bobbin.sparktests;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.crypto.AuthServerBootstrap;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/** Spark's own server, which shows that a test asks for the right thing. */
final class StockNode extends Node {
  private final TransportContext context;
  private final TransportServer server;
  private final String host;

  StockNode(Map<String, String> settings) throws IOException {
    this(settings, LOOPBACK, 0);
  }

  StockNode(Map<String, String> settings, String host, int port) throws IOException {
    this.host = host;
    Map<String, String> all = new HashMap<>(settings);
    all.put("spark.shuffle.service.fetch.rdd.enabled", "true");
    TransportConf conf = new TransportConf("shuffle", new MapConfigProvider(all));
    context = new TransportContext(conf, new ExternalBlockHandler(conf, null), true);
    server =
        context.createServer(
            host,
            port,
            settings.containsKey("spark.authenticate")
                ? List.of(new AuthServerBootstrap(conf, Client.holderOf(SECRET)))
                : List.of());
  }

  @Override
  int port() {
    return server.getPort();
  }

  @Override
  void stop() {
    InetSocketAddress address = new InetSocketAddress(host, port());
    server.close();
    context.close();
    // Spark returns before its event loop has let go of the port, which the next node may need.
    await()
        .pollDelay(Duration.ZERO)
        .ignoreException(BindException.class)
        .untilAsserted(
            () -> {
              try (ServerSocket socket = new ServerSocket()) {
                socket.bind(address);
              }
            });
  }
}
