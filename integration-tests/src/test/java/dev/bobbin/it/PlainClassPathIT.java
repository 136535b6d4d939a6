package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.testing.BobbinCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The other way to load the service: from the NodeManager's own class path, and here under another
 * name.
 */
@Tag("plain-class-path")
class PlainClassPathIT {
  @Test
  void aJobRuns(@TempDir Path folder) throws Exception {
    Map<String, String> settings =
        Map.of(
            "yarn.nodemanager.aux-services",
            "spool",
            "yarn.nodemanager.aux-services.spool.class",
            "dev.bobbin.service.BobbinService",
            "bobbin.service.name",
            "spool");
    try (BobbinCluster cluster = BobbinCluster.start(settings)) {
      assertThat(
              Bobbin.on(cluster)
                  .succeeds("run", "wordcount", Files.writeString(folder.resolve("text"), "b a b"))
                  .lines())
          .containsExactly("b\t2", "a\t1");
      NothingLeft.awaitOn(cluster);
    }
  }
}
