package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.configuration;
import static dev.bobbin.protocol.testing.Fixtures.openFilesUnder;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static dev.bobbin.service.internal.Stores.storedUnder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.ServiceData;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.service.internal.runtime.NodeRuntime;
import dev.bobbin.service.internal.runtime.ServiceSettings;
import dev.bobbin.service.internal.storage.disk.DiskLocks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A running service with one application, and a caller of it. After a test, it checks that no file
 * is left open.
 */
public final class TestNode implements BeforeEachCallback, AfterEachCallback {
  public static final int OPEN_FILES = 8;
  public static final Secret SECRET = Secret.of(randomBytes(Secret.BYTES, 1));

  public final WatchedFileSystem disks = new WatchedFileSystem();

  private final Configuration conf = configuration(defaults());
  private final List<Caller> callers = new ArrayList<>();
  private Transport transport;
  private Path folder;
  private NodeRuntime server;
  private Caller caller;

  /** Settings for a service that listens on loopback, whatever the machine's own disk holds. */
  static Map<String, String> defaults() {
    return Map.of(
        YarnConfiguration.NM_BIND_HOST,
        LOOPBACK,
        YarnConfiguration.NM_MAX_PER_DISK_UTILIZATION_PERCENTAGE,
        "100",
        "bobbin.service.disk-reserve-percent",
        "0",
        "bobbin.service.port",
        "0");
  }

  @Override
  public void beforeEach(ExtensionContext context) throws IOException {
    folder = Files.createTempDirectory(Path.of("target").toAbsolutePath(), "node");
    for (Path dir : localDirs()) {
      Files.createDirectory(dir);
    }
    Files.createDirectory(recoveryDir());
    start(
        Map.of(
            "bobbin.service.disk-threads",
            "2",
            "bobbin.service.open-files",
            "" + OPEN_FILES,
            "bobbin.service.index-cache",
            "64k",
            "bobbin.service.merge-rate",
            "0"));
    announce(1, SECRET);
  }

  @Override
  public void afterEach(ExtensionContext context) {
    stop();
    assertThat(openFilesUnder(folder)).isEmpty();
    FileUtil.fullyDelete(folder.toFile());
  }

  /**
   * Starts the service on what its folders hold, with these settings changed. YARN tells it
   * nothing.
   */
  public void start(Map<String, String> settings) {
    settings.forEach(conf::set);
    start(recoveryDir());
  }

  void start(Path recovery) {
    server = TestNode.start(settings(recovery));
    transport = new Transport("test", 1, conf);
    actAs(Ids.container(1, 1, 1), SECRET);
  }

  public void stop() {
    callers.forEach(Caller::close);
    callers.clear();
    server.close();
    await()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(5))
        .until(() -> transport.buffersInUse() + server.buffersInUse() == 0);
    transport.close();
  }

  public void restart(Map<String, String> settings) {
    stop();
    start(settings);
  }

  ServiceSettings settings(Path recovery) {
    return ServiceSettings.read(
        conf,
        localDirs().stream().map(disks::wrap).toList(),
        recovery == null ? null : disks.wrap(recovery));
  }

  static NodeRuntime start(ServiceSettings settings) {
    return NodeServer.start(settings, new DiskLocks(settings.localDirs()));
  }

  public NodeRuntime server() {
    return server;
  }

  public Caller caller() {
    return caller;
  }

  public void actAs(Identity container, Secret secret) {
    caller = connect(container, secret, address());
  }

  public Caller connect(Identity container, Secret secret, Address address) {
    callers.add(
        new Caller(new RpcClient(transport, container, secret, Duration.ofSeconds(60)), address));
    return callers.get(callers.size() - 1);
  }

  /** Starts an application, as YARN does before its first container on the node. */
  public void announce(int application, Secret secret) {
    String id = Ids.application(application).toString();
    server.applicationStarted(NodeRuntime.MAIN_SERVICE, id, "", ServiceData.encode(secret));
  }

  /** Returns a caller of an application, which it announces. */
  public Caller container(int application, int number) {
    announce(application, SECRET);
    return connect(Ids.container(application, 1, number), SECRET, address());
  }

  public Address address() {
    return new Address(LOOPBACK, server.port(), server.store());
  }

  /** Returns the folder that holds all the others. */
  public Path folder() {
    return folder;
  }

  public Path recoveryDir() {
    return folder.resolve("recovery");
  }

  public List<Path> localDirs() {
    return List.of(folder.resolve("disk 1"), folder.resolve("disk 2"), folder.resolve("disk 3"));
  }

  public List<Path> files() {
    return localDirs().stream().flatMap(dir -> storedUnder(dir).stream()).toList();
  }

  /** Returns the files that are open, apart from the locks. */
  public List<Path> openFiles() {
    return Stores.withoutLocks(openFilesUnder(folder));
  }

  public List<String> fileNames() {
    return files().stream().map(file -> file.getFileName().toString()).toList();
  }

  public Path fileOf(BlockId block) {
    return files().stream().filter(file -> file.endsWith(block.name())).findAny().orElseThrow();
  }
}
