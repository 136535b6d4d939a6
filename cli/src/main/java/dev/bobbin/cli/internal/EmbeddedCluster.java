package dev.bobbin.cli.internal;

import dev.bobbin.executor.internal.ContainerMemory;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.shaded.org.apache.commons.lang3.time.FastDateFormat;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * A ResourceManager and NodeManagers inside this JVM, on the loopback interface, with the service
 * deployed as {@code conf/yarn-site.xml} says. Containers are real processes. Closing it ends them,
 * and deletes its temporary folder.
 */
public final class EmbeddedCluster implements AutoCloseable {
  private static final int ALLOCATION_STEP_MB = 128;
  private static final int LOCAL_DIRS = 2;
  private static final String SCHEDULER = "yarn.scheduler.capacity.";

  /** The size of a cluster, and the name of its one queue. */
  public record Shape(int nodes, int nodeMegabytes, String queue) {
    /** Just large enough for a job, so that its executors spread over the nodes. */
    static Shape forJob(Configuration conf, int nodes, String queue) {
      int executorsPerNode = (Settings.EXECUTORS.get(conf) + nodes - 1) / nodes;
      return new Shape(
          nodes,
          Math.toIntExact(
              executorsPerNode * rounded(ContainerMemory.ofExecutor(conf))
                  + rounded(ContainerMemory.ofDriver(conf))),
          queue);
    }

    private static long rounded(ContainerMemory memory) {
      return (memory.container() + ALLOCATION_STEP_MB - 1L)
          / ALLOCATION_STEP_MB
          * ALLOCATION_STEP_MB;
    }
  }

  private final WorkFolder work = new WorkFolder();
  private final Path folder = work.path();

  private final MiniYARNCluster cluster;

  /** What {@code base} sets, other than Hadoop's defaults, overrides what is chosen here. */
  public EmbeddedCluster(Home home, Configuration base, Shape shape) throws IOException {
    loadTimeZonesQuietly();
    // The only way to tell MiniYARNCluster where to work.
    System.setProperty("test.build.data", folder.toString());
    cluster =
        new MiniYARNCluster("yarn", shape.nodes(), LOCAL_DIRS, 1, false) {
          @Override
          protected ResourceManager createResourceManager() {
            return new ResourceManagerWithoutPages();
          }
        };
    try {
      cluster.init(configure(home, base, shape));
      cluster.start();
    } catch (RuntimeException e) {
      close();
      throw new IOException("Cannot start the embedded cluster: " + e.getMessage(), e);
    }
  }

  /**
   * The scheduler's date format looks up every time zone once, and Java 25 prints a warning for
   * each old name, on standard error and with no switch.
   */
  private static synchronized void loadTimeZonesQuietly() {
    if (Runtime.version().feature() >= 25) {
      PrintStream err = System.err;
      System.setErr(new PrintStream(OutputStream.nullOutputStream()));
      try {
        FastDateFormat unused = FastDateFormat.getInstance("Z z");
      } finally {
        System.setErr(err);
      }
    }
  }

  private Configuration configure(Home home, Configuration base, Shape shape) throws IOException {
    Configuration site = new Configuration(false);
    site.addResource(home.conf("yarn-site.xml").toUri().toURL());
    Map<String, String> chosen = new HashMap<>();
    site.forEach(property -> chosen.put(property.getKey(), property.getValue()));
    chosen.put(
        YarnConfiguration.NM_AUX_SERVICES + ".bobbin.classpath", home.serviceJar().toString());
    chosen.put(Settings.SERVICE_PORT.key(), "0");
    chosen.put(YarnConfiguration.NM_RECOVERY_ENABLED, "false");
    chosen.put(YarnConfiguration.NM_RECOVERY_SUPERVISED, "false");
    chosen.put("hadoop.tmp.dir", folder.resolve("tmp").toString());
    chosen.put(Settings.STAGING_DIR.key(), "file:" + folder.resolve("staging"));
    chosen.put(YarnConfiguration.NM_ADMIN_USER_ENV + ".JAVA_HOME", System.getProperty("java.home"));
    for (String daemon : List.of("resourcemanager", "nodemanager", "timeline-service")) {
      chosen.put("yarn." + daemon + ".hostname", "localhost");
      chosen.put("yarn." + daemon + ".bind-host", "127.0.0.1");
    }
    // There is no web proxy. This lets a browser on this machine stand in for one.
    chosen.put(YarnConfiguration.PROXY_ADDRESS, "localhost:0");
    chooseScheduling(chosen, shape);
    chooseNodeBehaviour(chosen);
    return Defaults.with(base, chosen);
  }

  private static void chooseScheduling(Map<String, String> chosen, Shape shape) {
    String megabytes = Integer.toString(shape.nodeMegabytes());
    chosen.put(YarnConfiguration.YARN_MINICLUSTER_NM_PMEM_MB, megabytes);
    chosen.put(YarnConfiguration.RM_SCHEDULER_MAXIMUM_ALLOCATION_MB, megabytes);
    chosen.put(
        YarnConfiguration.RM_SCHEDULER_MINIMUM_ALLOCATION_MB, Integer.toString(ALLOCATION_STEP_MB));
    chosen.put(YarnConfiguration.NM_VCORES, "256");
    chosen.put(YarnConfiguration.RM_SCHEDULER_MAXIMUM_ALLOCATION_VCORES, "256");
    chosen.put(YarnConfiguration.RM_SCHEDULER_INCLUDE_PORT_IN_NODE_NAME, "true");
    chosen.put(YarnConfiguration.RM_NM_HEARTBEAT_INTERVAL_MS, "100");
    chosen.put(SCHEDULER + "root.queues", shape.queue());
    chosen.put(SCHEDULER + "root." + shape.queue() + ".capacity", "100");
    chosen.put(SCHEDULER + "maximum-am-resource-percent", "1");
    chosen.put(SCHEDULER + "per-node-heartbeat.multiple-assignments-enabled", "false");
  }

  private static void chooseNodeBehaviour(Map<String, String> chosen) {
    // Memory is policed as on a real node.
    chosen.put(YarnConfiguration.YARN_MINICLUSTER_CONTROL_RESOURCE_MONITORING, "true");
    chosen.put(YarnConfiguration.NM_MEMORY_RESOURCE_ENFORCED, "false");
    chosen.put(YarnConfiguration.NM_VMEM_CHECK_ENABLED, "false");
    chosen.put(YarnConfiguration.NM_MAX_PER_DISK_UTILIZATION_PERCENTAGE, "100");
    chosen.put(Settings.SERVICE_RESERVE.key(), "0");
    chosen.put(YarnConfiguration.NM_LOG_RETAIN_SECONDS, "0");
  }

  /** Returns the configuration with which clients and containers reach the cluster. */
  public Configuration clientConfiguration() {
    return new YarnConfiguration(cluster.getConfig());
  }

  @Override
  public void close() throws IOException {
    try (work) {
      cluster.stop();
    }
  }

  /** The web pages would take longer to start than all the rest. */
  private static final class ResourceManagerWithoutPages extends ResourceManager {
    @Override
    protected void doSecureLogin() {}

    @Override
    protected void startWepApp() {
      // All that this flag does is to make the caller ask for the pages' port.
      getConfig().setBoolean(YarnConfiguration.IS_MINI_YARN_CLUSTER, false);
    }
  }
}
