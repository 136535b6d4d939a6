package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.FlowControl;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.service.internal.front.spark.auth.Handshake;
import dev.bobbin.service.internal.front.spark.auth.Security;
import dev.bobbin.service.internal.front.spark.wire.BoundedDecoder;
import dev.bobbin.service.internal.front.spark.wire.FrameDecoder;
import dev.bobbin.service.internal.runtime.Front;
import dev.bobbin.service.internal.runtime.FrontContext;
import dev.bobbin.service.internal.runtime.NodeRuntime;
import dev.bobbin.service.internal.runtime.ServiceSettings;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelPipeline;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The front for Spark's external shuffle protocol, on a port of its own. */
public final class SparkFront implements Front {
  private static final Logger LOG = LoggerFactory.getLogger(SparkFront.class);

  /**
   * Longer than for Bobbin's own clients: an executor loads its ciphers during its first handshake,
   * and has only three tries.
   */
  private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(10);

  private final SparkSettings settings;
  private final SparkApplications applications;
  private final Registrar registrar = new Registrar();
  private final FrontContext node;

  private SparkFront(SparkSettings settings, FrontContext node) {
    this.settings = settings;
    this.node = node;
    applications = new SparkApplications(node, settings.security().authenticates());
  }

  /** Checks Spark's settings, and returns the front's factory if Spark is to be served. */
  public static Optional<Function<FrontContext, Front>> configure(ServiceSettings node) {
    return Optional.ofNullable(SparkSettings.read(node.conf(), node.address().getAddress()))
        .map(settings -> context -> new SparkFront(settings, context));
  }

  @Override
  public String service() {
    return NodeRuntime.MAIN_SERVICE;
  }

  /** Accepts any data, since Spark's has no tag. Bobbin's own front is asked first. */
  @Override
  public boolean accepts(ByteBuffer data) {
    return true;
  }

  @Override
  public void register(String application, String user, int attempt, ByteBuffer data) {
    applications.register(application, user, attempt, SparkServiceData.parse(data));
  }

  /** Opens Spark's port. The metadata is empty: clients know the port from their settings. */
  @Override
  public ByteBuffer listen(RpcServer server) {
    PeerCalls peers = new PeerCalls(node, server.port());
    int port;
    try {
      port = server.listen(settings.address(), HANDSHAKE_TIMEOUT, flow -> accept(flow, peers));
    } catch (StatusException e) {
      throw NodeRuntime.portIsTaken(Settings.SPARK_PORT, e);
    }
    LOG.info(
        "Bobbin serves Spark on port {}, with {}. It has recovered {} of Spark's applications.",
        port,
        settings.security(),
        applications.count());
    return ByteBuffer.allocate(0);
  }

  private void accept(FlowControl flow, PeerCalls peers) {
    FrameDecoder decoder = new FrameDecoder();
    ChannelPipeline pipeline = flow.channel().pipeline().addLast(decoder);
    Security security = settings.security();
    try {
      pipeline.addLast(
          security.authenticates()
              ? new Handshake(
                  flow,
                  decoder,
                  security,
                  id -> applications.get(id).secret(),
                  cipher -> admit(flow, peers, decoder, cipher))
              : admit(flow, peers, decoder, null));
    } catch (StatusException busy) {
      flow.closeOnFailure(busy);
    }
  }

  private ChannelHandler admit(
      FlowControl flow, PeerCalls peers, FrameDecoder decoder, @Nullable BoundedDecoder cipher) {
    SparkConnection connection =
        new SparkConnection(flow, applications, peers, registrar, cipher != null, node.nanoClock());
    flow.admit(connection);
    decoder.admit();
    return connection.handler(
        () -> decoder.gatheredBytes() + (cipher == null ? 0 : cipher.gatheredBytes()));
  }

  @Override
  public void close() {
    registrar.close();
  }
}
