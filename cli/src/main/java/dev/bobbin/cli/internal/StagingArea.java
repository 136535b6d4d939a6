package dev.bobbin.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.bobbin.job.internal.driver.UserPaths;
import dev.bobbin.job.internal.executor.ContainerMemory;
import dev.bobbin.job.internal.executor.ExecutorMain;
import dev.bobbin.job.internal.executor.FileSystems;
import dev.bobbin.job.internal.yarn.JvmLaunch;
import dev.bobbin.job.internal.yarn.LaunchPlan;
import dev.bobbin.job.internal.yarn.LaunchPlan.Shipped;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.Threads;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.util.functional.ConsumerRaisingIOE;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;

/** The owner-only folder from which YARN fetches a job's files. Closing deletes the folder. */
final class StagingArea implements AutoCloseable {
  static final FsPermission OWNER_ONLY = new FsPermission("700");
  private static final int UPLOAD_THREADS = 16;
  private static final long LARGE_LIBRARIES_BYTES = 100 << 20;

  final ApplicationId application;
  final Path folder;

  private final Configuration conf;
  private final FileSystem fileSystem;
  private final List<Shipped> shipped = new ArrayList<>();
  private volatile boolean kept;

  StagingArea(Configuration conf, ApplicationId application) throws IOException {
    this.conf = conf;
    this.application = application;
    Path root = rootOf(conf);
    fileSystem = FileSystems.of(root, conf);
    folder = new Path(root, application.toString());
    try {
      // Create the root separately, or it would get the folder's mode and lock other users out.
      if (!fileSystem.mkdirs(root) || !fileSystem.mkdirs(folder, OWNER_ONLY)) {
        throw new IOException("it may be read-only");
      }
      fileSystem.setPermission(folder, OWNER_ONLY);
    } catch (IOException e) {
      throw new IOException(
          "Cannot create the job's staging folder in %s. Have an administrator make your home folder, or set %s to one that you can write to. The cause: %s"
              .formatted(root, Settings.STAGING_DIR.key(), e.getMessage()),
          e);
    }
  }

  /** Returns the folder that holds the staging folders of this user's jobs. */
  static Path rootOf(Configuration conf) throws IOException {
    String configured = Settings.STAGING_DIR.get(conf);
    return configured.isEmpty()
        ? new Path(FileSystem.get(conf).getHomeDirectory(), ".bobbin")
        : UserPaths.resolve(conf, configured);
  }

  /**
   * Names Bobbin's JARs, which are the nodes' own or else a copy that the user's jobs share, and
   * the archive of their classes if there is one.
   */
  void shipBobbin(Site site, ClassCache classes, Terminal terminal) throws IOException {
    Home home = site.home();
    String onNodes = Settings.HOME_ON_NODES.get(conf);
    Map<String, SharedFile> jars = new LinkedHashMap<>();
    if (onNodes.isEmpty()) {
      jars.put(JvmLaunch.BOBBIN_JARS, SharedFile.bundleOf(home.containerJars()));
    } else {
      link(JvmLaunch.BOBBIN_JARS, new Home(java.nio.file.Path.of(onNodes)).containerFolder());
    }
    java.nio.file.Path archive = classes.containerArchive();
    if (archive != null && site.embedded()) {
      link(JvmLaunch.CLASS_ARCHIVES, requireNonNull(archive.getParent()));
    } else if (archive != null && shipWithArchive(jars, archive, terminal)) {
      return;
    }
    if (!jars.isEmpty() && !shipKept(jars)) {
      terminal.notice(
          "Uploading Bobbin's JARs for this job alone, since others can write to "
              + new KeptFiles(fileSystem, folder).folder());
      shipBobbinAnew(home);
    }
  }

  /** Returns whether it has worked. An archive only saves time, so it never fails a job. */
  private boolean shipWithArchive(
      Map<String, SharedFile> jars, java.nio.file.Path archive, Terminal terminal) {
    Map<String, SharedFile> files = new LinkedHashMap<>(jars);
    try {
      String link = JvmLaunch.CLASS_ARCHIVES + "/" + archive.getFileName();
      files.put(link, SharedFile.ofClassArchive(archive));
      return shipKept(files);
    } catch (IOException e) {
      terminal.notice("Containers start without a class archive: " + e);
      return false;
    }
  }

  /** Names copies that the user's jobs share, or returns false if others could change those. */
  private boolean shipKept(Map<String, SharedFile> files) throws IOException {
    KeptFiles kept = new KeptFiles(fileSystem, folder);
    if (!kept.claim()) {
      return false;
    }
    Iterator<FileStatus> copies = kept.copiesOf(List.copyOf(files.values())).iterator();
    files.keySet().forEach(link -> shipped.add(Shipped.of(link, copies.next(), true)));
    return true;
  }

  /** Has each container make a link to a folder that is on its node. */
  private void link(String name, java.nio.file.Path folder) throws IOException {
    ship(name + JvmLaunch.ON_NODE, out -> out.write(folder.toString().getBytes(UTF_8)));
  }

  /** Uploads Bobbin's JARs for this application alone. */
  void shipBobbinAnew(Home home) throws IOException {
    ship(JvmLaunch.BOBBIN_JARS, SharedFile.bundleOf(home.containerJars()).contents());
  }

  void shipConfiguration(Home home) throws IOException {
    ship(JvmLaunch.LOGGING_FILE, out -> Files.copy(home.conf("log4j.properties"), out));
    String javaOptions = Settings.JAVA_OPTIONS.get(conf) + "\n";
    ship(JvmLaunch.ARGUMENTS_FILE, out -> out.write(javaOptions.getBytes(UTF_8)));
    ship(ExecutorMain.CONFIGURATION_FILE, conf::writeXml);
  }

  void shipJars(List<java.nio.file.Path> jars) throws IOException {
    for (java.nio.file.Path jar : jars) {
      ship(nextJar(), out -> Files.copy(jar, out));
    }
  }

  /**
   * Uploads the site's libraries, unless the nodes have their own.
   *
   * @param sameMachine whether containers can read them where they are
   */
  void shipLibraries(SiteLibraries libraries, boolean sameMachine, Terminal terminal)
      throws IOException {
    if (!sameMachine && !Settings.CLASS_PATH_ON_NODES.get(conf).isEmpty()) {
      return;
    }
    List<Callable<Shipped>> uploads = new ArrayList<>();
    for (java.nio.file.Path entry : libraries.entries()) {
      // Pack a folder even for the embedded cluster, so that a job sees the same files there.
      ConsumerRaisingIOE<OutputStream> contents =
          sameMachine && !Files.isDirectory(entry)
              ? out -> out.write(ClassPathJar.of(List.of(entry)))
              : out -> SiteLibraries.writeJar(entry, out);
      int number = shipped.size() + uploads.size();
      uploads.add(() -> upload(number, JvmLaunch.SITE_JARS + number + ".jar", contents));
    }
    List<Shipped> uploaded = uploadInParallel(uploads);
    shipped.addAll(uploaded);
    long bytes = uploaded.stream().mapToLong(Shipped::size).sum();
    if (bytes > LARGE_LIBRARIES_BYTES) {
      terminal.notice(
          "Uploaded %d MiB from HADOOP_CLASSPATH. If the nodes have those files, set %s."
              .formatted(bytes >> 20, Settings.CLASS_PATH_ON_NODES.key()));
    }
  }

  /** Runs uploads in parallel: HDFS can take 400 ms to close a file, and there may be hundreds. */
  private static List<Shipped> uploadInParallel(List<Callable<Shipped>> uploads)
      throws IOException {
    ExecutorService threads = Threads.pool("upload", UPLOAD_THREADS);
    try {
      List<Shipped> uploaded = new ArrayList<>();
      for (Future<Shipped> upload : threads.invokeAll(uploads)) {
        uploaded.add(upload.get());
      }
      return uploaded;
    } catch (ExecutionException e) {
      throw new IOException("Cannot upload HADOOP_CLASSPATH: " + e.getMessage(), e);
    } catch (InterruptedException e) {
      throw StatusException.interrupted(e);
    } finally {
      threads.shutdown();
    }
  }

  private String nextJar() {
    return JvmLaunch.JARS + shipped.size() + ".jar";
  }

  void shipFiles(List<java.nio.file.Path> files) throws IOException {
    for (java.nio.file.Path file : files) {
      ship(file.getFileName().toString(), out -> Files.copy(file, out));
    }
  }

  /** Returns the files that were uploaded so far, for the plan. */
  List<Shipped> shipped() {
    return List.copyOf(shipped);
  }

  /**
   * Uploads the plan, and returns how to launch the ApplicationMaster.
   *
   * @param paths the paths whose file systems the containers need tokens for
   */
  ContainerLaunchContext shipPlan(Class<?> master, List<Path> paths, LaunchPlan plan)
      throws IOException {
    ship(LaunchPlan.FILE, out -> out.write(plan.encode()));
    Credentials tokens =
        DelegationTokens.obtain(conf, Stream.concat(Stream.of(folder), paths.stream()).toList());
    return JvmLaunch.context(master, ContainerMemory.ofDriver(conf), shipped, tokens, conf);
  }

  private void ship(String link, ConsumerRaisingIOE<OutputStream> contents) throws IOException {
    shipped.add(upload(shipped.size(), link, contents));
  }

  /** Uploads a file under a number, because YARN puts staged names into a shell script. */
  private Shipped upload(int number, String link, ConsumerRaisingIOE<OutputStream> contents)
      throws IOException {
    Path file = new Path(folder, number + (link.endsWith(".jar") ? ".jar" : ".file"));
    try (OutputStream out = fileSystem.create(file)) {
      contents.accept(out);
    }
    return Shipped.of(link, fileSystem.getFileStatus(file), false);
  }

  /** Keeps {@link #close} from deleting the folder, because the job may still be running. */
  void keep() {
    kept = true;
  }

  boolean isKept() {
    return kept;
  }

  @Override
  public void close() throws IOException {
    if (!kept) {
      fileSystem.delete(folder, true);
    }
  }
}
