package dev.bobbin.service;

import static java.util.Objects.requireNonNull;

import dev.bobbin.service.internal.ServiceRegistry;
import dev.bobbin.service.internal.front.spark.SparkFront;
import java.nio.ByteBuffer;
import javax.management.JMException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;
import org.jspecify.annotations.Nullable;

/**
 * A further name for Spark's shuffle service, on a node that lists {@link BobbinService} under
 * another. That one does the work, within its bounds. This name adds a port, with Spark's settings
 * as this name's class path or manifest entry gives them.
 */
public final class SparkShuffleService extends AuxiliaryService {
  private volatile @Nullable AutoCloseable published;
  private volatile ServiceRegistry.@Nullable Main main;

  /** Creates the service, as the NodeManager does. */
  public SparkShuffleService() {
    super(SparkFront.NAME);
  }

  @Override
  protected void serviceInit(Configuration conf) throws JMException {
    published = new ServiceRegistry(conf).publish(SparkFront.NAME, getRecoveryPath());
  }

  @Override
  protected void serviceStart() throws JMException {
    main =
        new ServiceRegistry(getConfig()).main().orElseThrow(SparkShuffleService::needsMainService);
  }

  static IllegalStateException needsMainService() {
    return new IllegalStateException(
        "%s is only a further name. Give exactly one aux service the class %s."
            .formatted(SparkShuffleService.class.getName(), BobbinService.class.getName()));
  }

  @Override
  protected void serviceStop() throws Exception {
    AutoCloseable entry = published;
    if (entry != null) {
      entry.close();
    }
  }

  /** Returns nothing: Spark's clients know the port from their settings. */
  @Override
  public ByteBuffer getMetaData() {
    return ByteBuffer.allocate(0);
  }

  @Override
  public void initializeApplication(ApplicationInitializationContext context) {
    new ServiceRegistry(getConfig())
        .current(requireNonNull(main, "The service has not started"))
        .service()
        .initializeApplication(context);
  }

  /** Does nothing, since YARN tells every service of an application's end. */
  @Override
  public void stopApplication(ApplicationTerminationContext context) {}
}
