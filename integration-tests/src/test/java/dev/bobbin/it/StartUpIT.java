package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.it.jobs.ShortcutsJob;
import dev.bobbin.testing.BobbinCluster;
import dev.bobbin.testing.BobbinExtension;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The first job has classes archived, and the containers of later ones start from them. */
@ExtendWith({BobbinExtension.class, NothingLeft.class})
class StartUpIT {
  @TempDir Path caches;

  @Test
  void withJarsThatAreUploaded(BobbinCluster cluster) throws Exception {
    assertSecondJobSharesClasses(Bobbin.on(cluster), "--conf", "bobbin.home-on-nodes=");
  }

  @Tag("heavy")
  @Test
  void onTheEmbeddedClusterAndTheNewestJdkWithinTheVirtualMemoryCheck(@TempDir Path folder)
      throws Exception {
    String newest = JavaVersionsIT.homes().reduce((older, newer) -> newer).orElseThrow();
    assertSecondJobSharesClasses(
        Bobbin.withoutCluster(folder).with("JAVA_HOME", newest),
        "--executor-memory",
        "512m",
        "--conf",
        "yarn.nodemanager.vmem-check-enabled=true",
        "--conf",
        "yarn.nodemanager.container-monitor.interval-ms=100");
  }

  @Test
  void anArchiveThatCannotBeUploadedIsLeftOut(BobbinCluster cluster) throws Exception {
    Bobbin bobbin = Bobbin.on(cluster).with("XDG_CACHE_HOME", caches.toString());
    Path cache = cacheOf(bobbin);
    Files.createFile(cache.resolve("tried"));
    Path archives = Files.createDirectory(cache.resolve("containers"));
    Files.createSymbolicLink(archives.resolve("deleted.jsa"), caches.resolve("gone"));

    assertThat(bobbin.submit(ShortcutsJob.class, "--executors", 1).exitsWith(0).err())
        .contains("without a class archive", "deleted.jsa");
  }

  @Test
  void aCacheThatOthersCouldReplaceIsNotUsed() throws Exception {
    Bobbin bobbin = Bobbin.withoutCluster(caches).with("XDG_CACHE_HOME", caches.toString());
    Path cache = cacheOf(bobbin);
    for (String mode : List.of("rwxrwx---", "rwx---rwx", "rwxr-xr-x")) {
      Files.setPosixFilePermissions(
          caches.resolve("bobbin"), PosixFilePermissions.fromString(mode));
      Files.setLastModifiedTime(cache, FileTime.fromMillis(0));
      bobbin.succeeds("--version");

      boolean used = Files.getLastModifiedTime(cache).toMillis() > 0;
      assertThat(used).as(mode).isEqualTo(mode.equals("rwxr-xr-x"));
    }
  }

  /** Has a command that is refused make the cache's folder. */
  private Path cacheOf(Bobbin bobbin) throws Exception {
    bobbin.start("submit").exitsWith(2);
    return onlyCache();
  }

  private Path onlyCache() {
    File[] made = caches.resolve("bobbin/classes").toFile().listFiles();
    assertThat(made).hasSize(1);
    return made[0].toPath();
  }

  private void assertSecondJobSharesClasses(Bobbin bobbin, String... options) throws Exception {
    Object[] all = Stream.concat(Stream.of("--executors", "1"), Stream.of(options)).toArray();
    for (boolean shared : List.of(false, true)) {
      Bobbin.Run run =
          bobbin.with("XDG_CACHE_HOME", caches.toString()).submit(ShortcutsJob.class, all);

      await().atMost(Duration.ofMinutes(3)).until(() -> run.err().contains("Submitted"));
      String mapped = Bobbin.read(Path.of("/proc/" + run.process().pid() + "/maps"));
      assertThat(mapped.contains("command.jsa")).as("the command's archive").isEqualTo(shared);
      assertThat(run.exitsWith(0).lines())
          .containsExactly(
              "driver shares classes: " + shared,
              "task shares classes: " + shared,
              "Unix socket: true");
      assertThat(run.err()).doesNotContain("Executor container", "takes over");
      Path cache = onlyCache();
      await().atMost(Duration.ofMinutes(3)).until(() -> Files.exists(cache.resolve("tried")));
      assertThat(cache.resolve("log")).isEmptyFile();
      assertThat(cache).isDirectoryNotContaining("glob:**/loaded-*");
    }
  }
}
