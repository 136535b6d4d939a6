package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.configuration;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.service.BobbinService;
import dev.bobbin.service.internal.WatchedFileSystem.Operation;
import dev.bobbin.service.internal.storage.disk.DiskLocks;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.util.ApplicationClassLoader;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The second instance has no records, so its sweep would take all of the first one's blocks. */
class SecondInstanceTest {
  private static final BlockId BLOCK = new BlockId.Partition(0, 0);
  private static final String REFUSAL = "Another instance of Bobbin's service uses ";

  @RegisterExtension final TestNode node = new TestNode();

  /** Starts and stops a service on the local directories that the argument lists. */
  static final class OtherProcess {
    private OtherProcess() {}

    public static void main(String[] args) throws IOException {
      try (BobbinService service = new BobbinService()) {
        service.init(settings(args[0]));
        service.start();
      }
    }
  }

  @BeforeEach
  void storeABlock() throws IOException {
    node.caller().put(BLOCK, new byte[] {7});
  }

  @Test
  void anotherClassLoaderIsRefusedAndAfterItAnotherProcess() throws Exception {
    try (URLClassLoader loader = loaderOfItsOwn();
        AuxiliaryService second =
            (AuxiliaryService)
                loader.loadClass(BobbinService.class.getName()).getConstructor().newInstance()) {
      assertThat(second).isNotInstanceOf(BobbinService.class);
      assertThatThrownBy(() -> second.init(settings(allDirs())))
          .hasMessageContainingAll(REFUSAL + disk(0), "yarn.nodemanager.aux-services");
    }

    // The refused instance has closed a lock file, which must not have cost this process its lock.
    assertThat(outputOfOtherProcess(1)).contains(REFUSAL + disk(0));
    assertThat(node.caller().get(BLOCK)).containsExactly(7);

    node.stop();
    outputOfOtherProcess(0);
    assertThat(node.files()).isEmpty();
    node.start(Map.of());
  }

  /** YARN initializes both before it starts either, and the one without records may be first. */
  @Test
  void aServiceThatIsListedTwiceFailsBeforeEitherSweeps() throws IOException {
    node.stop();
    try (BobbinService withoutRecords = new BobbinService();
        BobbinService other = new BobbinService()) {
      withoutRecords.init(settings(allDirs()));
      assertThatThrownBy(() -> other.init(settings(allDirs()))).hasMessageContaining(REFUSAL);
    }

    node.start(Map.of());
    assertThat(node.caller().get(BLOCK)).containsExactly(7);
  }

  @Test
  void oneSharedDirectoryUnderAnotherNameIsEnoughAndTheRestStayFree() throws IOException {
    Path own = Files.createDirectory(node.folder().resolve("own"));
    Path link = Files.createSymbolicLink(node.folder().resolve("link"), disk(2));
    try (BobbinService second = new BobbinService()) {
      assertThatThrownBy(() -> second.init(settings(own + "," + link)))
          .hasMessageContaining(REFUSAL + link);
    }
    try (BobbinService third = new BobbinService()) {
      third.init(settings(own.toString()));
    }
  }

  @Test
  void aDirectoryThatIsListedTwiceIsNoSecondInstance() throws IOException {
    Path own = Files.createDirectory(node.folder().resolve("own"));
    Path link = Files.createSymbolicLink(node.folder().resolve("link"), own);
    try (BobbinService service = new BobbinService()) {
      service.init(settings(own + "," + link));
      service.start();
      assertThat(own.resolve("bobbin")).isDirectory();
    }
  }

  @Test
  void aDiskThatComesBackIsNotEmptiedWhileAnotherInstanceHasIt() throws IOException {
    Path spare = Files.createDirectory(node.folder().resolve("spare"));
    Files.createFile(Files.createDirectory(spare.resolve("bobbin")).resolve("theirs"));
    Path theirs = disk(0).resolve("bobbin/theirs");
    try (DiskLocks other = new DiskLocks(List.of(spare))) {
      node.stop();
      Files.move(disk(0), node.folder().resolve("unmounted"));
      node.start(Map.of());
      AtomicInteger tries = new AtomicInteger();
      node.disks.hook =
          (operation, path) ->
              tries.addAndGet(operation == Operation.LIST && path.startsWith(disk(0)) ? 1 : 0);

      Files.move(spare, disk(0));

      await().atMost(Duration.ofMinutes(1)).until(() -> tries.get() >= 2);
      assertThat(theirs).exists();
    }
    await().until(() -> !Files.exists(theirs));
  }

  private static Configuration settings(String localDirs) {
    Configuration conf = configuration(TestNode.defaults());
    conf.set(YarnConfiguration.NM_LOCAL_DIRS, localDirs);
    return conf;
  }

  /** The kind that YARN makes for a service with a class path of its own. */
  private static URLClassLoader loaderOfItsOwn() {
    return new ApplicationClassLoader(
        new URL[] {BobbinService.class.getProtectionDomain().getCodeSource().getLocation()},
        BobbinService.class.getClassLoader(),
        List.of());
  }

  private String outputOfOtherProcess(int exitCode) throws Exception {
    Path log = node.folder().resolve("log");
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                OtherProcess.class.getName(),
                allDirs())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      assertThat(process.waitFor(2, MINUTES)).isTrue();
    } finally {
      process.destroyForcibly();
    }
    String output = Files.readString(log);
    assertThat(process.exitValue()).as(output).isEqualTo(exitCode);
    return output;
  }

  private String allDirs() {
    return node.localDirs().stream().map(Path::toString).collect(joining(","));
  }

  private Path disk(int number) {
    return node.localDirs().get(number);
  }
}
