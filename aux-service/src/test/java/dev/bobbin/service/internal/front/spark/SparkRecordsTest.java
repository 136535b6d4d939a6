package dev.bobbin.service.internal.front.spark;

import static dev.bobbin.protocol.testing.Fixtures.copyFiles;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.service.internal.runtime.RecoveryState;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The samples are as the first version of each format wrote them. */
class SparkRecordsTest {
  private static final Path SAMPLES = Path.of("src/test/formats/1/spark");
  private static final String APPLICATION = "application_1_0001";

  @Test
  void theSamplesAreRead(@TempDir Path folder) throws IOException {
    copyFiles(SAMPLES, folder);
    RecoveryState recovery = new RecoveryState(folder, System::nanoTime);
    SparkRecords.Application application =
        new SparkRecords.Application(APPLICATION, "user", 2, "sample secret");
    SparkRecords.Registration executor =
        new SparkRecords.Registration(
            APPLICATION, "7", List.of("/a/blockmgr-1", "/b/blockmgr-2"), 64);
    assertThat(recovery.loadAll(SparkRecords.Application.PREFIX, SparkRecords.Application::decode))
        .isEqualTo(Map.of(SparkRecords.Application.fileName(APPLICATION), application));
    assertThat(
            recovery.loadAll(SparkRecords.Registration.PREFIX, SparkRecords.Registration::decode))
        .isEqualTo(Map.of(executor.fileName(), executor));
  }
}
