package dev.bobbin.service.internal.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.FlowControl;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.service.internal.disk.NodeStorage;
import dev.bobbin.service.internal.recovery.RecoveryState;
import dev.bobbin.service.internal.spark.auth.Handshake;
import dev.bobbin.service.internal.spark.wire.BoundedDecoder;
import dev.bobbin.service.internal.spark.wire.FrameDecoder;
import io.netty.channel.ChannelHandler;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Spark's port, and what YARN's events mean to it. */
public final class SparkFront implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SparkFront.class);

  /** An executor's first handshake loads its ciphers, and it has only three tries. */
  private static final Duration HANDSHAKE_TIME = Duration.ofSeconds(10);

  private final SparkSettings settings;
  private final SparkRegistry registry;
  private final Registrar registrar = new Registrar();

  /**
   * Recovers the registrations of an earlier run.
   *
   * @param recorder must run its tasks one at a time, in order
   */
  public SparkFront(
      SparkSettings settings,
      List<Path> localDirs,
      NodeStorage storage,
      RecoveryState recovery,
      Executor recorder) {
    this.settings = settings;
    registry = new SparkRegistry(localDirs, storage, recovery, recorder);
  }

  public void listenOn(RpcServer server) {
    int port = server.listen(settings.address(), HANDSHAKE_TIME, this::accept);
    LOG.info(
        "Bobbin serves Spark on port {}, with {}. It has recovered {} of Spark's applications.",
        port,
        settings.security(),
        registry.size());
  }

  private void accept(FlowControl link) {
    FrameDecoder decoder = new FrameDecoder();
    link.channel().pipeline().addLast(decoder);
    if (settings.security().authenticates()) {
      link.channel()
          .pipeline()
          .addLast(
              new Handshake(
                  link,
                  decoder,
                  settings.security(),
                  application -> registry.get(application).secret(),
                  cipher -> admit(link, decoder, cipher)));
      return;
    }
    try {
      link.channel().pipeline().addLast(admit(link, decoder, null));
    } catch (StatusException busy) {
      link.broke(busy);
    }
  }

  private ChannelHandler admit(
      FlowControl link, FrameDecoder decoder, @Nullable BoundedDecoder cipher) {
    SparkConnection connection = new SparkConnection(link, registry, registrar, cipher != null);
    link.admit(connection);
    decoder.admit();
    return connection.handler(
        () -> decoder.gatheredBytes() + (cipher == null ? 0 : cipher.gatheredBytes()));
  }

  /**
   * Takes a container's service data.
   *
   * @param attempt of that container, or zero if that is not known
   */
  public void applicationStarted(String application, String user, int attempt, ByteBuffer data) {
    if (registry.register(application, user, attempt, SparkServiceData.parse(data))) {
      LOG.info("Registered {}, which is Spark's", application);
    }
  }

  /** Returns whether the application was Spark's. YARN deletes its files. */
  public boolean applicationStopped(String application) {
    boolean known = registry.unregister(application);
    if (known) {
      LOG.info("{} has ended", application);
    }
    return known;
  }

  /** Call it once the server has closed its connections. */
  @Override
  public void close() {
    registrar.close();
  }
}
