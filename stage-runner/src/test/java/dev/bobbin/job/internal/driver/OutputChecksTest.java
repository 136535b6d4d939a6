package dev.bobbin.job.internal.driver;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OutputChecksTest {
  private final Configuration conf = new Configuration();
  @TempDir java.nio.file.Path folder;

  /** One store that answers to any authority, as an HDFS does to several. */
  static final class Aliased extends RawLocalFileSystem {
    private URI name = URI.create("aliased:///");

    @Override
    public void initialize(URI uri, Configuration conf) throws IOException {
      name = uri.resolve("/");
      super.initialize(uri, conf);
    }

    @Override
    public URI getUri() {
      // The superclass's constructor asks before the field is set.
      return name == null ? super.getUri() : name;
    }
  }

  @ParameterizedTest
  @CsvSource({
    "aliased://nn:8020@/out, aliased://nn@/out/in",
    "file:@/link, file:@/out/in",
    "file:@/out, file:@/link/in",
    "viewfs://site/data/out, file:@/out/in",
    "file:@/out, viewfs://site/data/out/in"
  })
  void anInputWithinTheOutputIsFoundHoweverEitherIsSpelled(String output, String input)
      throws IOException {
    conf.setClass("fs.aliased.impl", Aliased.class, FileSystem.class);
    conf.setBoolean("fs.viewfs.impl.disable.cache", true);
    conf.set("fs.viewfs.mounttable.site.link./data", "file:" + folder);
    Files.createFile(Files.createDirectory(folder.resolve("out")).resolve("in"));
    Files.createSymbolicLink(folder.resolve("link"), folder.resolve("out"));
    Path beside = new Path(Files.createFile(folder.resolve("outside")).toUri());

    OutputChecks.checkNotOverwritten(conf, path(output), List.of(beside));
    assertThatThrownBy(
            () ->
                OutputChecks.checkNotOverwritten(conf, path(output), List.of(beside, path(input))))
        .hasMessageContaining("--overwrite would delete");
  }

  private Path path(String text) {
    return new Path(text.replace("@", folder.toString()));
  }
}
