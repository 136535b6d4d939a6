package dev.bobbin.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.executor.internal.task.ExecutorMain;
import dev.bobbin.executor.internal.task.FileSystems;
import dev.bobbin.job.internal.driver.UserPaths;
import dev.bobbin.job.internal.yarn.JvmLaunch;
import dev.bobbin.job.internal.yarn.LaunchPlan;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.yarn.api.records.ApplicationId;

/**
 * The folder from which YARN fetches a job's files. Only its owner can read it. Closing it deletes
 * it.
 */
final class StagingArea implements AutoCloseable {
  private static final FsPermission OWNER_ONLY = new FsPermission("700");

  final Path folder;

  private final Configuration conf;
  private final FileSystem fileSystem;

  private final List<LaunchPlan.Shipped> shipped = new ArrayList<>();

  StagingArea(Configuration conf, ApplicationId application) throws IOException {
    this.conf = conf;
    String configured = Settings.STAGING_DIR.get(conf);
    Path root =
        configured.isEmpty()
            ? new Path(FileSystem.get(conf).getHomeDirectory(), ".bobbin")
            : UserPaths.resolve(conf, configured);
    fileSystem = FileSystems.withoutChecksumFiles(root, conf);
    folder = new Path(root, application.toString());
    FileSystem.mkdirs(fileSystem, folder, OWNER_ONLY);
  }

  /** Uploads what every container of Bobbin's needs, or where the nodes have it already. */
  void shipBobbin(Home home) throws IOException {
    String onNodes = Settings.HOME_ON_NODES.get(conf);
    if (onNodes.isEmpty()) {
      shipJars(home.containerJars());
    } else {
      List<java.nio.file.Path> jars =
          home.containerJars().stream()
              .map(jar -> java.nio.file.Path.of(onNodes).resolve(home.root().relativize(jar)))
              .toList();
      ship(nextJar(), new ByteArrayInputStream(ClassPathJar.of(jars)));
    }
    ship(JvmLaunch.LOGGING_FILE, Files.newInputStream(home.conf("log4j.properties")));
    ship(
        JvmLaunch.ARGUMENTS_FILE,
        new ByteArrayInputStream((Settings.JAVA_OPTIONS.get(conf) + "\n").getBytes(UTF_8)));
    ByteArrayOutputStream xml = new ByteArrayOutputStream();
    conf.writeXml(xml);
    ship(ExecutorMain.CONFIGURATION_FILE, new ByteArrayInputStream(xml.toByteArray()));
  }

  void shipJars(List<java.nio.file.Path> jars) throws IOException {
    for (java.nio.file.Path jar : jars) {
      ship(nextJar(), Files.newInputStream(jar));
    }
  }

  private String nextJar() {
    return JvmLaunch.JARS + shipped.size() + ".jar";
  }

  void shipFiles(List<java.nio.file.Path> files) throws IOException {
    for (java.nio.file.Path file : files) {
      ship(file.getFileName().toString(), Files.newInputStream(file));
    }
  }

  /**
   * Uploads the plan that is made of the files so far, and returns what the ApplicationMaster gets.
   */
  List<LaunchPlan.Shipped> shipPlan(Function<List<LaunchPlan.Shipped>, LaunchPlan> plan)
      throws IOException {
    ship(LaunchPlan.FILE, new ByteArrayInputStream(plan.apply(List.copyOf(shipped)).encode()));
    return shipped;
  }

  /** Files are staged under a number, because YARN puts their names into a shell script. */
  private void ship(String link, InputStream contents) throws IOException {
    Path file = new Path(folder, shipped.size() + (link.endsWith(".jar") ? ".jar" : ".file"));
    try (contents;
        OutputStream out = fileSystem.create(file)) {
      contents.transferTo(out);
    }
    FileStatus status = fileSystem.getFileStatus(file);
    shipped.add(new LaunchPlan.Shipped(link, file, status.getLen(), status.getModificationTime()));
  }

  @Override
  public void close() throws IOException {
    fileSystem.delete(folder, true);
  }
}
