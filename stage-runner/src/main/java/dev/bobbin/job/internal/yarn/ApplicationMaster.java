package dev.bobbin.job.internal.yarn;

import dev.bobbin.executor.internal.broadcast.PieceFiles;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.job.StageFailedException;
import dev.bobbin.job.internal.driver.AttemptLedger;
import dev.bobbin.job.internal.driver.CommittedOutput;
import dev.bobbin.job.internal.driver.JobOutput;
import dev.bobbin.job.internal.driver.LineageSession;
import dev.bobbin.job.internal.driver.PrintedOutput;
import dev.bobbin.job.internal.driver.RunningJob;
import dev.bobbin.job.internal.executor.ContainerMemory;
import dev.bobbin.job.internal.executor.ExecutorMain;
import dev.bobbin.job.internal.executor.FileSystems;
import dev.bobbin.job.internal.executor.StackTraces;
import dev.bobbin.job.internal.follow.EventLog;
import dev.bobbin.job.internal.follow.Follower;
import dev.bobbin.job.internal.schedule.Lineage;
import dev.bobbin.job.internal.schedule.RunnerContext;
import dev.bobbin.job.internal.schedule.StageRunner;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.master.internal.Racks;
import dev.bobbin.master.internal.page.Overview;
import dev.bobbin.master.internal.page.StoragePage;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ShutdownHookManager;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterResponse;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The main class of a job's first container. It runs the master and the job's driver. */
public final class ApplicationMaster {
  private static final Logger LOG = LoggerFactory.getLogger(ApplicationMaster.class);

  /**
   * The driver's stack is large because codecs recurse as deeply as a user's objects are nested. It
   * is capped because YARN's virtual-memory check counts even the unused part.
   */
  private static final long DRIVER_STACK_BYTES =
      Math.min(64 << 20, Runtime.getRuntime().maxMemory() / 6);

  /** How often to retry a restarting ResourceManager. By default Hadoop does so only every 40 s. */
  private static final long RECONNECT_MILLIS = 2000;

  private final Configuration conf;
  private final LaunchPlan plan;
  private final EventLog events;
  private final MasterServer master;
  private final StoragePage page;
  private final ApplicationAttemptId attempt;
  private final AMRMClient<ContainerRequest> resourceManager = AMRMClient.createAMRMClient();

  private ApplicationMaster(Configuration conf, LaunchPlan plan) {
    this.conf = conf;
    this.plan = plan;
    Duration timeout = Settings.NETWORK_TIMEOUT.get(conf);
    events =
        new EventLog(!plan.detached(), this::hasFollower, timeout, System.out, System::nanoTime);
    master = new MasterServer(ContainerEnvironment.ofDriver(), conf, events);
    master.history().nameApplication(plan.mainClass());
    page = StoragePage.ofThisContainer(master, conf);
    attempt = ContainerId.fromString(master.driver().container()).getApplicationAttemptId();
  }

  public static void main(String[] args) {
    Runnable driver =
        () -> {
          int status = 1;
          try {
            new ApplicationMaster(ExecutorMain.jobConfiguration(), LaunchPlan.read()).run();
            status = 0;
          } catch (IOException | YarnException | RuntimeException | Error e) {
            // Standard error is what YARN quotes in the application's diagnostics.
            System.err.print(StackTraces.of(e));
          }
          System.exit(status);
        };
    new Thread(null, driver, "bobbin-driver", DRIVER_STACK_BYTES).start();
  }

  private boolean hasFollower() {
    return master.hasOutsideClient();
  }

  private void run() throws IOException, YarnException {
    AttemptLedger ledger = new AttemptLedger(conf, plan.staging(), attempt.getAttemptId());
    resourceManager.init(resourceManagerConfiguration());
    resourceManager.start();
    RegisterApplicationMasterResponse registered =
        resourceManager.registerApplicationMaster(
            master.address().host(), master.address().port(), page.url());
    page.allow(registered.getApplicationACLs());
    String failure;
    // Keep the cluster open through the commit and the last event, either of which may take long.
    // Its heartbeats keep this attempt alive.
    try (YarnCluster cluster = startCluster()) {
      failure = runAttempt(cluster, ledger, registered.getMaximumResourceCapability());
      if (!failure.isEmpty()
          && (ShutdownHookManager.get().isShutdownInProgress() || !ledger.isCurrent())) {
        abandonAttempt("This attempt was stopped. " + failure);
      }
      LOG.info("The job {}", failure.isEmpty() ? "has succeeded" : "has failed: " + failure);
      master.storage().reporter().heartbeat();
      events.end(endOf(failure));
    }
    // The proxy forwards nothing once the application has unregistered.
    page.awaitOpenPages();
    resourceManager.unregisterApplicationMaster(
        failure.isEmpty() ? FinalApplicationStatus.SUCCEEDED : FinalApplicationStatus.FAILED,
        failure,
        "");
    FileSystems.of(plan.staging(), conf).delete(plan.staging(), true);
  }

  private Configuration resourceManagerConfiguration() {
    Configuration client = Racks.withLoadableMapping(conf, events::notice);
    String interval = YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS;
    client.setLong(interval, Math.min(RECONNECT_MILLIS, conf.getLong(interval, RECONNECT_MILLIS)));
    client.setInt(CommonConfigurationKeysPublic.IPC_CLIENT_CONNECT_MAX_RETRIES_KEY, 0);
    return client;
  }

  /** Returns why the job has failed, or an empty text if it has succeeded. */
  private String runAttempt(YarnCluster cluster, AttemptLedger ledger, Resource largest) {
    try (EarlierAttempts earlier =
        new EarlierAttempts(ledger, master, Settings.NETWORK_TIMEOUT.get(conf))) {
      ledger.fenceEarlier();
      Path printed = new Path(plan.staging(), "output-" + attempt.getAttemptId());
      JobOutput output =
          plan.output() == null
              ? new PrintedOutput(conf, printed, events::print)
              : new CommittedOutput(conf, plan.output(), plan.overwrite(), attempt, ledger);
      if (output instanceof CommittedOutput folder && folder.takeOver()) {
        events.notice("An earlier attempt had done the job, and its output is committed");
      } else {
        checkExecutorFits(largest);
        if (!InputLocality.mayMatter(conf, plan.arguments())) {
          cluster.requestExecutors();
        }
        runJob(cluster, output);
      }
      return "";
    } catch (CommittedOutput.UnsettledException e) {
      // Leave the half-replaced output to the next attempt, which unregistering would prevent.
      abandonAttempt(StackTraces.of(e));
      throw new AssertionError(e);
    } catch (StageFailedException e) {
      return String.valueOf(e.getMessage());
    } catch (Throwable e) {
      return StackTraces.of(e);
    }
  }

  private Follower.End endOf(String failure) {
    master.history().end(failure);
    Map<String, Long> counters = master.state().counters();
    try {
      Overview last = page.freshOverview();
      last.advice().forEach(LOG::info);
      return new Follower.End(
          failure, counters, last.advice(), plan.savePage() ? page.save(last) : "");
    } catch (RuntimeException | OutOfMemoryError e) {
      // The output may be committed by now, so this must not fail the job.
      LOG.warn("Ending without advice or a page", e);
      return new Follower.End(failure, counters, List.of(), "");
    }
  }

  /** Exits without unregistering, so that a later attempt may still finish the job. */
  private static void abandonAttempt(String reason) {
    System.err.println(reason);
    Runtime.getRuntime().halt(1);
  }

  private Resource executorSize() {
    return Resource.newInstance(
        ContainerMemory.ofExecutor(conf).container(), Settings.EXECUTOR_CORES.get(conf));
  }

  private void checkExecutorFits(Resource largest) {
    Resource size = executorSize();
    if (size.getMemorySize() > largest.getMemorySize()
        || size.getVirtualCores() > largest.getVirtualCores()) {
      throw new StageFailedException(
          "An executor needs %s, but the queue's largest container is %s. Lower --executor-memory or --executor-cores."
              .formatted(size, largest));
    }
  }

  private YarnCluster startCluster() throws IOException {
    // This is a copy. Without its token, executors cannot act as the ApplicationMaster.
    Credentials tokens = UserGroupInformation.getCurrentUser().getCredentials();
    tokens.getAllTokens().removeIf(token -> token.getKind().equals(AMRMTokenIdentifier.KIND_NAME));
    Function<Resource, ContainerLaunchContext> context =
        granted -> {
          ContainerMemory memory =
              ContainerMemory.ofExecutor(conf, Math.toIntExact(granted.getMemorySize()));
          ContainerLaunchContext launch =
              JvmLaunch.context(ExecutorMain.class, memory, plan.files(), tokens, conf);
          master.prepareContainer(launch);
          return launch;
        };
    Resource size = executorSize();
    int nodes = plan.partitionNodes();
    Function<YarnAllocator.Listener, YarnAllocator> allocator =
        listener ->
            new YarnAllocator(
                conf, resourceManager, size, nodes, context, listener, System::nanoTime);
    YarnCluster cluster = new YarnCluster(conf, master, events, allocator, System::nanoTime);
    cluster.start(ApplicationMaster::abandonAttempt);
    return cluster;
  }

  private void runJob(YarnCluster cluster, JobOutput output) throws Exception {
    JobMain main =
        Class.forName(plan.mainClass()).asSubclass(JobMain.class).getConstructor().newInstance();
    java.nio.file.Path folder = master.environment().localDirs().get(0);
    try (output;
        Lineage lineage =
            new Lineage(Files.createDirectories(folder).resolve("__bobbin_lineage__"))) {
      master.serveTasks(new LineageSession(lineage));
      RunnerContext context =
          new RunnerContext(
              cluster,
              master.state(),
              lineage,
              cluster,
              master.storage().counters(),
              Settings.TASK_TRIES.get(conf),
              Settings.LOCALITY_WAIT.get(conf),
              Settings.SPECULATION_DELAY.get(conf),
              Runtime.getRuntime().maxMemory() / 8);
      StageRunner runner = new StageRunner(context);
      PieceFiles pieces = master.storage().pieceFiles();
      Job job =
          new RunningJob(
              new Configuration(conf), master, pieces, lineage, runner, output, events::print);
      main.run(job, plan.arguments());
      // Deliver what was printed first: a later attempt that finishes this commit prints nothing.
      events.flush();
      output.commit();
    }
  }
}
