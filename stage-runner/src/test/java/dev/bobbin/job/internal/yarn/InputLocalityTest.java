package dev.bobbin.job.internal.yarn;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.internal.settings.Settings;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InputLocalityTest {
  @ParameterizedTest
  @CsvSource({
    "file:///, edges.tsv, 3s, false",
    "s3a://bucket, --in=gs://other/x, 3s, false",
    "hdfs://site, s3a://bucket/x, 3s, true",
    "file:///, --in=hdfs:///logs, 3s, true",
    "viewfs://site, logs, 3s, true",
    "hdfs://site, logs, 0s, false"
  })
  void executorsWaitForTheFirstStageOnlyIfItsInputMayLieOnNodes(
      String defaultFileSystem, String argument, String wait, boolean matters) {
    Configuration conf = new Configuration(false);
    FileSystem.setDefaultUri(conf, defaultFileSystem);
    conf.set(Settings.LOCALITY_WAIT.key(), wait);

    assertThat(InputLocality.mayMatter(conf, List.of(argument))).isEqualTo(matters);
  }
}
