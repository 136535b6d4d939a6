package dev.bobbin.cli.internal;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClassArchiverTest {
  @Test
  void onlyTheCachesThatWereUsedLongestAgoAreDeleted(@TempDir Path folder) throws IOException {
    List<String> oldestFirst =
        List.of(
            "thesis",
            "2026-12",
            "bobbin-1-1",
            "bobbin-2-2-cluster",
            "bobbin-3-3",
            "bobbin-4-4",
            "bobbin-5-5-cluster",
            "bobbin-6-6");
    for (String name : oldestFirst) {
      Files.createFile(Files.createDirectory(folder.resolve(name)).resolve("file"));
      Files.setLastModifiedTime(
          folder.resolve(name), FileTime.from(oldestFirst.indexOf(name), SECONDS));
    }
    Files.createSymbolicLink(folder.resolve("bobbin-0-0"), folder.resolve("thesis"));

    ClassArchiver.deleteCachesBeside(folder.resolve("bobbin-1-1"));

    assertThat(oldestFirst)
        .filteredOn(name -> Files.notExists(folder.resolve(name).resolve("file")))
        .containsExactly("bobbin-2-2-cluster", "bobbin-3-3");
  }
}
