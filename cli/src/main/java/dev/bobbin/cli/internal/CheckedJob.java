package dev.bobbin.cli.internal;

import dev.bobbin.job.JobMain;
import dev.bobbin.job.internal.driver.AtomicRename;
import dev.bobbin.job.internal.driver.OutputChecks;
import dev.bobbin.job.internal.driver.TextFiles;
import dev.bobbin.job.internal.driver.UserPaths;
import dev.bobbin.job.internal.executor.TextFormat;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.jspecify.annotations.Nullable;

/** A job that has passed every check that needs no cluster. */
final class CheckedJob {
  /** The file names that are safe between double quotes in YARN's launch script. */
  private static final Pattern SAFE_LINK = Pattern.compile("[^$`\"\\\\\\p{Cntrl}]+");

  private static final Set<String> RESERVED_LINKS =
      Set.of("__bobbin__", "tmp", "container_tokens", "launch_container.sh");

  final Site site;
  final JobSpec spec;
  final JobOptions options;
  final Configuration conf;
  final List<Path> jars;

  /** Null if the output is to be printed. */
  final org.apache.hadoop.fs.@Nullable Path output;

  /** Checks a job, and throws {@link IllegalArgumentException} for what the user must fix. */
  CheckedJob(Site site, JobSpec spec, JobOptions options, Terminal terminal) throws IOException {
    this.site = site;
    this.spec = spec;
    this.options = options;
    conf = site.conf();
    jars = Stream.concat(Stream.of(spec.jar()), options.jars.stream()).toList();
    checkShippedFiles(jars, options.files);
    checkAreJars(jars);
    site.libraries().loadInto(conf, jars);
    if (!site.libraries().unmatched().isEmpty()) {
      terminal.notice(
          "bobbin: warning: in HADOOP_CLASSPATH, nothing is found at "
              + String.join(", ", site.libraries().unmatched()));
    }
    options.applyTo(conf, terminal);
    UserPaths.recordWorkingDirectory(conf);
    output = options.out == null ? null : OutputChecks.resolve(conf, options.out);
    checkOptions();
    checkMainClass();
    checkStaging();
    checkInputAndOutput();
  }

  /** Returns the paths on Hadoop's file systems that the job is known to read or write. */
  List<org.apache.hadoop.fs.Path> paths() throws IOException {
    List<org.apache.hadoop.fs.Path> paths = new ArrayList<>(Stream.ofNullable(output).toList());
    for (String input : spec.inputs()) {
      paths.add(UserPaths.resolve(conf, input));
    }
    return paths;
  }

  private void checkOptions() {
    require(
        !site.embedded() || Settings.NODE_LABEL.get(conf).isEmpty(),
        "--node-label needs HADOOP_CONF_DIR: the embedded cluster has no labels");
    int ports = Settings.PORTS.get(conf).size();
    require(
        ports == 0 || ports >= 4,
        Settings.PORTS.key()
            + " needs four ports at least: three for the driver, and one for each executor");
    require(!options.overwrite || output != null, "--overwrite needs --out");
    require(
        !options.detach || !site.embedded(),
        "--detach needs HADOOP_CONF_DIR: the embedded cluster ends with this command");
    require(
        !site.embedded() || options.queue.matches("[\\w-]+"),
        "On the embedded cluster, --queue takes letters, digits, _ and -");
    if (options.report != null) {
      require(
          !options.detach, "--report needs the end of the job, which --detach does not wait for");
      Path report = options.report.toAbsolutePath();
      Path folder = report.getParent();
      require(
          !Files.isDirectory(report)
              && (Files.isWritable(report)
                  || (folder != null && Files.isDirectory(folder) && Files.isWritable(folder))),
          "The report cannot be written to " + options.report);
    }
  }

  private static void checkShippedFiles(List<Path> jars, List<Path> files) {
    for (Path file : Stream.concat(jars.stream(), files.stream()).toList()) {
      require(
          Files.isRegularFile(file) && Files.isReadable(file),
          file + (Files.exists(file) ? " is not a readable file" : " does not exist"));
    }
    Set<String> links = new HashSet<>(RESERVED_LINKS);
    for (Path file : files) {
      String name = file.getFileName().toString();
      require(
          SAFE_LINK.matcher(name).matches(),
          "YARN cannot ship " + file + ": its name holds one of $ ` \" \\ or a control character");
      require(
          links.add(name),
          "--files cannot ship " + file + ": a container has a file of that name already");
    }
  }

  private static void checkAreJars(List<Path> jars) throws IOException {
    for (Path jar : jars) {
      try {
        new JarFile(jar.toFile()).close();
      } catch (ZipException e) {
        throw new IllegalArgumentException(jar + " is not a JAR: " + e.getMessage(), e);
      }
    }
  }

  private void checkMainClass() {
    String name = spec.mainClass();
    try {
      Class<?> main = Class.forName(name, false, conf.getClassLoader());
      require(
          JobMain.class.isAssignableFrom(main),
          name + " does not implement " + JobMain.class.getName());
      require(
          Modifier.isPublic(main.getModifiers())
              && !Modifier.isAbstract(main.getModifiers())
              && Arrays.stream(main.getConstructors())
                  .anyMatch(constructor -> constructor.getParameterCount() == 0),
          name + " must be a public class with a public constructor without parameters");
    } catch (ClassNotFoundException e) {
      throw new IllegalArgumentException("There is no class " + name + " in " + spec.jar(), e);
    } catch (LinkageError e) {
      throw new IllegalArgumentException(
          "Cannot load " + name + ": " + e + ". Ship what it needs with --jars.", e);
    }
  }

  private void checkStaging() throws IOException {
    // By default the embedded cluster stages in a local folder, which needs no check.
    if (!site.embedded() || !Settings.STAGING_DIR.get(conf).isEmpty()) {
      String remedy = "Set " + Settings.STAGING_DIR.key() + " to a folder on HDFS.";
      AtomicRename.require(conf, StagingArea.rootOf(conf), remedy);
    }
  }

  private void checkInputAndOutput() throws IOException {
    List<FileStatus> inputs = TextFiles.list(conf, spec.inputs());
    TextFormat text = new TextFormat(conf);
    text.recordCodecsIn(conf);
    // If the nodes have their own class path, it may hold more codecs, so the driver checks.
    if (Settings.CLASS_PATH_ON_NODES.get(conf).isEmpty()) {
      inputs.stream()
          .filter(input -> input.getLen() > 0)
          .forEach(input -> text.checkReadable(input.getPath()));
    }
    if (output == null) {
      return;
    }
    OutputChecks.check(conf, output, options.overwrite);
    if (options.overwrite) {
      List<org.apache.hadoop.fs.Path> needed =
          new ArrayList<>(List.of(UserPaths.resolve(conf, ".")));
      inputs.forEach(input -> needed.add(input.getPath()));
      Stream.concat(jars.stream(), options.files.stream())
          .forEach(file -> needed.add(new org.apache.hadoop.fs.Path(file.toUri())));
      OutputChecks.checkNotOverwritten(conf, output, needed);
    }
  }

  private static void require(boolean condition, String message) {
    if (!condition) {
      throw new IllegalArgumentException(message);
    }
  }
}
