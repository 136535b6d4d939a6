package dev.bobbin.cli.internal;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.apache.hadoop.util.RunJar;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SharedFileTest {
  /** An odd second, which a ZIP file's own field cannot hold. */
  private static final FileTime TIME = FileTime.from(1_700_000_001, SECONDS);

  @TempDir Path folder;

  private SharedFile bundleOf(String contents, FileTime time) throws IOException {
    Path jar = Files.writeString(folder.resolve("a.jar"), contents);
    return SharedFile.bundleOf(List.of(Files.setLastModifiedTime(jar, time)));
  }

  @Test
  void jarsKeepTheirTimesWhenANodeUnpacksThem() throws IOException {
    Path bundle = folder.resolve("bundle.jar");
    try (OutputStream out = Files.newOutputStream(bundle)) {
      bundleOf("code", TIME).contents().accept(out);
    }
    RunJar.unJar(bundle.toFile(), folder.resolve("node").toFile(), RunJar.MATCH_ANY);

    assertThat(folder.resolve("node/a.jar")).hasContent("code");
    assertThat(Files.getLastModifiedTime(folder.resolve("node/a.jar"))).isEqualTo(TIME);
  }

  @Test
  void aBundleIsNamedAfterItsContentsAndTimes() throws IOException {
    assertThat(bundleOf("code", TIME).checksum())
        .isEqualTo(bundleOf("code", TIME).checksum())
        .isNotEqualTo(bundleOf("coda", TIME).checksum())
        .isNotEqualTo(bundleOf("code", FileTime.fromMillis(0)).checksum());
  }
}
