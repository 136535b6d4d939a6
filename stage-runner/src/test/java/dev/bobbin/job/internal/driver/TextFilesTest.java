package dev.bobbin.job.internal.driver;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.luben.zstd.Zstd;
import dev.bobbin.job.internal.executor.TextFormat;
import dev.bobbin.job.internal.executor.TextHandle;
import dev.bobbin.job.internal.executor.TextSplit;
import dev.bobbin.task.Line;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.compress.PassthroughCodec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TextFilesTest {
  @TempDir Path folder;
  private final Configuration conf = new Configuration();

  @Test
  void aFolderIsReadToAnyDepthWithoutItsHiddenFiles() throws IOException {
    create("a.txt", "deep/er/b.txt", "_SUCCESS", ".a.txt.swp", "_temporary/c.txt");
    assertThat(names(folder.toString())).containsExactly("a.txt", "b.txt");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a,b.txt",
        "data[1].txt",
        "{x}.txt",
        "10:30.log",
        "caf é 100%.txt",
        "_named",
        "a#b?c"
      })
  void aFileThatExistsIsTakenByItsNameAndCanBeRead(String name) throws IOException {
    create(name);
    TextSplit split =
        TextFiles.split(conf, List.of(folder + "/" + name), 1, 1 << 20).get(0).range();
    assertThat(split.read(new TextFormat(conf), 1000).map(Line::text).stream())
        .containsExactly(name);
  }

  @ParameterizedTest
  @CsvSource({
    "com.hadoop.compression.lzo.LzoCodec, b.lzo_deflate",
    "com.hadoop.compression.lzo.LzoCodec, b.lzo",
    "com.hadoop.compression.fourmc.FourMcHighCodec, b.4mc",
    "io.sensesecure.hadoop.xz.XZCodec, b.xz",
    "java.lang.String, b.string"
  })
  void aListedCodecThatCannotBeLoadedCostsOnlyItsOwnFiles(String codec, String file)
      throws IOException {
    conf.set("io.compression.codecs", "org.apache.hadoop.io.compress.GzipCodec, " + codec);
    create("a.txt");
    TextSplit plain = TextFiles.split(conf, List.of(folder.toString()), 1, 1 << 20).get(0).range();
    assertThat(plain.read(new TextFormat(conf), 1000).map(Line::text).stream())
        .containsExactly("a.txt");

    create(file);
    assertThatThrownBy(() -> TextFiles.split(conf, List.of(folder.toString()), 1, 1 << 20))
        .hasMessageContainingAll(file, codec);
    TextSplit packed = new TextSplit(folder.resolve(file).toUri(), 0, 1, 1, 0);
    assertThatThrownBy(() -> packed.read(new TextFormat(conf), 1000))
        .hasMessageContainingAll(file, codec);
  }

  @Test
  void aFileIsNotTakenForTextWhereOnlyTheCommandHasItsCodecOrNobodyHas() throws IOException {
    create("a.passthrough", "b.lzo");
    Configuration command = new Configuration(conf);
    command.set("io.compression.codecs", PassthroughCodec.class.getName());
    new TextFormat(command).recordCodecsIn(conf);
    conf.set("bobbin.classpath-on-nodes", "/typo/*");

    assertThatThrownBy(() -> TextFiles.split(conf, List.of(folder + "/a.*"), 1, 1 << 20))
        .hasMessageContainingAll("a.passthrough", "only the command", "bobbin.classpath-on-nodes");
    assertThatThrownBy(() -> TextFiles.split(conf, List.of(folder + "/b.*"), 1, 1 << 20))
        .hasMessageContainingAll("b.lzo", "needs a codec");
  }

  @Test
  void anyOtherPathIsAGlob() throws IOException {
    create("1.txt", "2.txt", "3.csv");
    assertThat(names(folder + "/*.txt")).containsExactly("1.txt", "2.txt");
    assertThatThrownBy(() -> names(folder + "/*.gz")).hasMessageContaining("*.gz does not exist");
  }

  @Test
  void aGlobCrossesFoldersAndNamesWithColons() throws IOException {
    create("a:1/10:00.log", "a:1/_x.log", "b/c/11:00.log", "b/c/other.txt", "d/12:00.log");
    assertThat(names(folder + "/{a*,b/c}/*.log")).containsExactly("10:00.log", "11:00.log");
    assertThat(names(folder + "/?/12:00.log")).containsExactly("12:00.log");
  }

  @Test
  void anEntryThatCannotBeReadIsNotPassedOver() throws IOException {
    create("a.txt");
    Files.createSymbolicLink(folder.resolve("gone.log"), folder.resolve("nowhere"));
    assertThatThrownBy(() -> names(folder.toString()))
        .hasMessageContaining("gone.log is a broken link");
    assertThat(names(folder + "/*.txt")).containsExactly("a.txt");
  }

  @Test
  void zstdIsReadWholeOrNotAtAll() throws IOException {
    List<String> lines = new Random(1).longs(50_000).mapToObj(Long::toString).toList();
    byte[] bytes = Zstd.compress(String.join("\n", lines).getBytes(UTF_8));
    assertThat(read(Files.write(folder.resolve("whole.zst"), bytes))).isEqualTo(lines);
    assertThatThrownBy(
            () ->
                read(
                    Files.write(folder.resolve("cut.zst"), Arrays.copyOf(bytes, bytes.length - 9))))
        .hasMessageContaining("cut.zst");
  }

  @ParameterizedTest
  @ValueSource(strings = {"\n", "\r\n", "\r"})
  void splitsTogetherHoldEveryLineOnceWhateverTheLineEnd(String end) throws IOException {
    List<String> lines = IntStream.range(0, 100_000).mapToObj(Integer::toString).toList();
    Path file = Files.writeString(folder.resolve("text"), "\ufeff" + String.join(end, lines));
    assertThat(TextFiles.split(conf, List.of(file.toString()), 7, 1 << 20)).hasSize(7);
    assertThat(read(file)).isEqualTo(lines);
  }

  @Test
  void aLongListOfSplitsTravelsInAFewBytesEach() {
    List<TextSplit> splits =
        IntStream.range(0, 70_000)
            .mapToObj(
                number ->
                    new TextSplit(
                        URI.create("hdfs://cluster/user/logs/2020/part-" + number),
                        0,
                        number,
                        number,
                        1_600_000_000_000L + 37L * number))
            .toList();
    List<byte[]> pages = TextHandle.pages(splits);
    assertThat(pages.stream().mapToInt(page -> page.length).sum()).isLessThan(20 * splits.size());
    IntStream.of(0, 255, 256, 69_999)
        .forEach(split -> assertThat(TextHandle.split(pages, split)).isEqualTo(splits.get(split)));
  }

  private List<String> read(Path file) {
    return TextFiles.split(conf, List.of(file.toString()), 7, 1 << 20).stream()
        .flatMap(split -> split.range().read(new TextFormat(conf), 1000).stream())
        .map(Line::text)
        .toList();
  }

  private void create(String... names) throws IOException {
    for (String name : names) {
      Files.createDirectories(folder.resolve(name).getParent());
      Files.writeString(folder.resolve(name), name);
    }
  }

  private List<String> names(String path) {
    return TextFiles.list(conf, List.of(path)).stream()
        .map(file -> file.getPath().getName())
        .toList();
  }
}
