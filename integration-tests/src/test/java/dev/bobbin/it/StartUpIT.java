package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.it.jobs.ShortcutsJob;
import dev.bobbin.testing.BobbinCluster;
import dev.bobbin.testing.BobbinExtension;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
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

  @Test
  void onTheEmbeddedClusterWithinTheVirtualMemoryCheck(@TempDir Path folder) throws Exception {
    assertSecondJobSharesClasses(
        Bobbin.withoutCluster(folder),
        "--executor-memory",
        "512m",
        "--conf",
        "yarn.nodemanager.vmem-check-enabled=true",
        "--conf",
        "yarn.nodemanager.container-monitor.interval-ms=100");
  }

  private void assertSecondJobSharesClasses(Bobbin bobbin, String... options) throws Exception {
    Object[] all = Stream.concat(Stream.of("--executors", "1"), Stream.of(options)).toArray();
    for (boolean shared : List.of(false, true)) {
      Bobbin.Run run =
          bobbin.with("XDG_CACHE_HOME", caches.toString()).submit(ShortcutsJob.class, all);

      assertThat(run.exitsWith(0).lines())
          .containsExactly(
              "driver shares classes: " + shared,
              "task shares classes: " + shared,
              "Unix socket: true");
      assertThat(run.err()).doesNotContain("Executor container", "takes over");
      File[] made = caches.resolve("bobbin/classes").toFile().listFiles();
      assertThat(made).hasSize(1);
      Path cache = made[0].toPath();
      await().atMost(Duration.ofMinutes(3)).until(() -> Files.exists(cache.resolve("tried")));
      assertThat(cache.resolve("log")).isEmptyFile();
      assertThat(cache).isDirectoryNotContaining("glob:**/loaded-*");
    }
  }
}
