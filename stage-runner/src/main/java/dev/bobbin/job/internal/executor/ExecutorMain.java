package dev.bobbin.job.internal.executor;

import dev.bobbin.executor.internal.ContainerStorage;
import dev.bobbin.executor.internal.Membership;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The main class of an executor's container. */
public final class ExecutorMain {
  /** The job's configuration, in the working directory of each of its containers. */
  public static final String CONFIGURATION_FILE = "__bobbin__/configuration.xml";

  private static final Logger LOG = LoggerFactory.getLogger(ExecutorMain.class);

  private ExecutorMain() {}

  /** Reads the configuration that the job was submitted with. It holds Hadoop's defaults too. */
  public static Configuration jobConfiguration() throws IOException {
    Configuration conf = new Configuration(false);
    conf.addResource(new ByteArrayInputStream(Files.readAllBytes(Path.of(CONFIGURATION_FILE))));
    UserGroupInformation.setConfiguration(conf);
    WorkingDirectory.enter(conf);
    return conf;
  }

  /** The argument is the size of the container, in MiB. */
  public static void main(String[] args) {
    try {
      Configuration conf = jobConfiguration();
      ContainerEnvironment self = ContainerEnvironment.ofThisContainer(conf);
      long offHeap = ContainerMemory.ofExecutor(conf, Integer.parseInt(args[0])).offHeapBytes();
      ContainerStorage storage =
          ContainerStorage.open(self, ContainerEnvironment.masterOfThisContainer(), conf, offHeap);
      int slots = Settings.EXECUTOR_CORES.get(conf);
      Membership membership =
          storage.join(slots, taskRunner(self.executor(), storage, conf, slots));
      long budget = storage.memory().budget().total();
      String transport = storage.transport().kind();
      LOG.info(
          "Running {} tasks at once, with a budget of {} bytes, over {}", slots, budget, transport);
      // Ordinarily YARN ends the process, when the container is released.
      LOG.error("Stopping: {}", membership.awaitFenced());
    } catch (IOException | RuntimeException | Error e) {
      // Standard error is what YARN quotes in a container's diagnostics.
      System.err.print(StackTraces.of(e));
    }
    System.exit(1);
  }

  static TaskRunner taskRunner(
      ExecutorId self, ContainerStorage storage, Configuration conf, int slots) {
    LineageClient lineage = new LineageClient(storage.master());
    TaskStorage parts =
        new TaskStorage(self, storage.cache(), storage.broadcasts(), storage.shuffles(), lineage);
    return new TaskRunner(parts, storage.reporter(), conf, slots);
  }
}
