package dev.bobbin.cli.internal;

import static dev.bobbin.protocol.internal.ProtocolLimits.MAX_PARTITIONS;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.job.internal.executor.ContainerMemory;
import dev.bobbin.protocol.internal.settings.Setting;
import dev.bobbin.protocol.internal.settings.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that every job takes. Most of them are settings under a shorter name. */
@Command(abbreviateSynopsis = true)
final class JobOptions {
  private static final Setting<Integer> NODES = Setting.number("--nodes", 3, 1, 32);

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "Write the result to DIR/part-00000 and on, once the job has succeeded.")
  @Nullable String out;

  @Option(names = "--overwrite", description = "Replace all that DIR holds.")
  boolean overwrite;

  @Option(
      names = "--partitions",
      paramLabel = "N",
      description =
          "Partitions of each shuffle (default: two per core, and more for a large input).")
  @Nullable String partitions;

  @Option(
      names = "--level",
      paramLabel = "LEVEL",
      completionCandidates = Levels.class,
      description =
          "Where cached data is kept: ${COMPLETION-CANDIDATES} (default: MEMORY_AND_DISK).")
  @Nullable String level;

  @Option(
      names = "--executors",
      paramLabel = "N",
      description = "The most executors to run at once (default: 2).")
  @Nullable String executors;

  @Option(
      names = "--executor-memory",
      paramLabel = "SIZE",
      description = "The whole container of an executor, from 256m up (default: 512m).")
  @Nullable String executorMemory;

  @Option(
      names = "--executor-cores",
      paramLabel = "N",
      description = "Tasks that an executor runs at once (default: 1).")
  @Nullable String executorCores;

  @Option(
      names = "--nodes",
      paramLabel = "N",
      description = "NodeManagers of the embedded cluster (default: 3).")
  String nodes = NODES.defaultValue();

  @Option(names = "--queue", paramLabel = "QUEUE", description = "The YARN queue.")
  String queue = YarnConfiguration.DEFAULT_QUEUE_NAME;

  @Option(
      names = "--node-label",
      paramLabel = "LABEL",
      description = "Run only on the nodes with this YARN label.")
  @Nullable String nodeLabel;

  @Option(
      names = "--priority",
      paramLabel = "N",
      description = "The job's priority in its queue; a higher one goes first.")
  @Nullable String priority;

  @Option(
      names = "--tags",
      paramLabel = "TAG",
      split = ",",
      description = "Tags by which YARN can list the application.")
  List<String> tags = new ArrayList<>();

  @Option(
      names = "--report",
      paramLabel = "FILE",
      description =
          "Write the job's counters there, as JSON. With a name that ends in .html, its storage page.")
  @Nullable Path report;

  @Option(
      names = "--jars",
      paramLabel = "JAR",
      split = ",",
      description = "More JARs for the job's class path.")
  List<Path> jars = new ArrayList<>();

  @Option(
      names = "--files",
      paramLabel = "FILE",
      split = ",",
      description = "Files for the working directory of every container.")
  List<Path> files = new ArrayList<>();

  @Option(
      names = "--detach",
      description = "Print the application's id, and leave the job running.")
  boolean detach;

  @Mixin CommonOptions common = new CommonOptions();

  static final class Levels implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return Arrays.stream(StorageLevel.values()).map(Enum::name).iterator();
    }
  }

  /** Writes the options into a configuration, and checks every setting of Bobbin's in it. */
  void applyTo(Configuration conf, Terminal terminal) {
    common.applyTo(conf, terminal);
    if (partitions != null) {
      conf.set(Settings.PARTITIONS.key(), number("--partitions", partitions, 1, MAX_PARTITIONS));
    }
    apply(conf, Settings.LEVEL, "--level", level);
    apply(conf, Settings.EXECUTORS, "--executors", executors);
    apply(conf, Settings.EXECUTOR_MEMORY, "--executor-memory", executorMemory);
    apply(conf, Settings.EXECUTOR_CORES, "--executor-cores", executorCores);
    apply(conf, Settings.NODE_LABEL, "--node-label", nodeLabel);
    apply(conf, Settings.PRIORITY, "--priority", priority);
    apply(conf, Settings.TAGS, "--tags", tags.isEmpty() ? null : String.join(",", tags));

    // Both throw for a value that is out of range.
    ContainerMemory.ofExecutor(conf);
    nodeCount();
  }

  boolean reportsPage() {
    return report != null && report.toString().matches("(?is).*\\.html?");
  }

  int nodeCount() {
    return NODES.parse(NODES.key(), nodes);
  }

  /** Checks that an option's value is a number in a range, and returns it in plain digits. */
  static String number(String option, String value, int min, int max) {
    return Setting.number(option, min, min, max).parse(option, value).toString();
  }

  /** Checks an option that was given, and writes it as its setting. */
  static void apply(Configuration conf, Setting<?> setting, String option, @Nullable String value) {
    if (value != null) {
      setting.parse(option, value);
      conf.set(setting.key(), value);
    }
  }
}
