package dev.bobbin.service.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.service.internal.runtime.ServiceName;
import dev.bobbin.service.internal.runtime.ServiceSettings;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.management.StandardMBean;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;
import org.jspecify.annotations.Nullable;

/**
 * Lets the instances that one NodeManager makes for the service's names find each other. Each may
 * have a class loader of its own, so they meet in the JVM's MBean server, and exchange only types
 * of the JDK and of Hadoop. YARN initializes them all before it starts any.
 *
 * @param conf whose local directories tell one NodeManager from the others in a JVM
 */
public record ServiceRegistry(Configuration conf) {
  private static final String MAIN = "main";
  private static final String OTHER = "other";
  private static final MBeanServer SERVER = ManagementFactory.getPlatformMBeanServer();

  /**
   * The instance that runs the service.
   *
   * @param metadata gives what YARN tells containers about one of the fronts' services
   * @param register takes an application that came through one of them
   */
  public record Main(
      AuxiliaryService service,
      Function<String, ByteBuffer> metadata,
      BiConsumer<String, ApplicationInitializationContext> register) {}

  /** Publishes the instance that runs the service, until the result is closed. */
  public AutoCloseable publishMain(Main main) throws JMException {
    return publish(MAIN, List.of(main.service(), main.metadata(), main.register()));
  }

  /** Publishes a further name, which stands in for {@code service}, until the result is closed. */
  public AutoCloseable publish(String service, org.apache.hadoop.fs.@Nullable Path recovery)
      throws JMException {
    if (main().filter(main -> main.service().isInState(Service.STATE.STARTED)).isPresent()) {
      throw new IllegalStateException(
          "Bobbin's service takes a new name only when the NodeManager restarts");
    }
    Path folder = recovery == null ? null : ServiceSettings.localPath(recovery);
    return publish(OTHER, Arrays.asList(service, conf, folder));
  }

  @SuppressWarnings("unchecked") // They are what publishMain was given.
  public Optional<Main> main() throws JMException {
    return find(MAIN).stream()
        .map(
            parts ->
                new Main(
                    (AuxiliaryService) parts.get(0),
                    (Function<String, ByteBuffer>) parts.get(1),
                    (BiConsumer<String, ApplicationInitializationContext>) parts.get(2)))
        .findFirst();
  }

  /**
   * Returns the instance that YARN has put in the place of a stopped one, as a manifest can ask.
   */
  public Main current(Main known) {
    try {
      return known.service().isInState(Service.STATE.STOPPED) ? main().orElse(known) : known;
    } catch (JMException e) {
      throw new IllegalStateException(e);
    }
  }

  public List<ServiceName> otherNames() throws JMException {
    return find(OTHER).stream()
        .map(
            parts ->
                new ServiceName(
                    (String) parts.get(0), (Configuration) parts.get(1), (Path) parts.get(2)))
        .toList();
  }

  /** The value is the result of an operation, which unlike an attribute is not shown at /jmx. */
  private AutoCloseable publish(String role, List<?> value) throws JMException {
    Supplier<Object> bean = () -> value;
    ObjectName name = nameOf(role, "id=" + UUID.randomUUID());
    SERVER.registerMBean(new StandardMBean(bean, Supplier.class), name);
    return () -> SERVER.unregisterMBean(name);
  }

  private List<List<?>> find(String role) throws JMException {
    List<List<?>> values = new ArrayList<>();
    for (ObjectName name : SERVER.queryNames(nameOf(role, "*"), null)) {
      values.add((List<?>) SERVER.invoke(name, "get", null, null));
    }
    return values;
  }

  private ObjectName nameOf(String role, String rest) throws JMException {
    UUID node =
        UUID.nameUUIDFromBytes(conf.get(YarnConfiguration.NM_LOCAL_DIRS, "").getBytes(UTF_8));
    return new ObjectName("dev.bobbin:node=%s,role=%s,%s".formatted(node, role, rest));
  }
}
