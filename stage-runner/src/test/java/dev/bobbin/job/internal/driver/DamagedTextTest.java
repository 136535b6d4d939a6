package dev.bobbin.job.internal.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.luben.zstd.ZstdOutputStream;
import dev.bobbin.block.StorageException;
import dev.bobbin.job.internal.executor.TextFormat;
import dev.bobbin.job.internal.executor.TextSplit;
import dev.bobbin.storage.Records;
import dev.bobbin.task.Line;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import net.jpountz.lz4.LZ4FrameOutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A text file is read whole, or refused by its name. */
class DamagedTextTest {
  private static final long LISTED_MILLIS = 1_600_000_000_250L;

  @TempDir Path folder;
  private final Configuration conf = new Configuration();
  private final TextFormat format = new TextFormat(conf);

  static List<String> endings() {
    return List.of(".gz", ".bz2", ".zst", ".deflate", ".lz4", ".snappy");
  }

  @ParameterizedTest
  @MethodSource("endings")
  void filesThatWereJoinedAreAllRead(String ending) throws IOException {
    List<String> many = lines(30_000);
    Path file = Files.write(folder.resolve("joined" + ending), pack(ending, many));
    Files.write(file, pack(ending, List.of()), APPEND);
    Files.write(file, pack(ending, List.of("last")), APPEND);
    assertThat(read(file)).isEqualTo(Stream.concat(many.stream(), Stream.of("last")).toList());
  }

  @ParameterizedTest
  @MethodSource("endings")
  void aFileThatIsCutAnywhereInAMemberIsRefused(String ending) throws IOException {
    byte[] member = pack(ending, lines(2));
    Path file = folder.resolve("cut" + ending);
    for (int kept = 1; kept < member.length; kept++) {
      assertRefused(Files.write(file, Arrays.copyOf(member, kept)));
      assertRefused(Files.write(Files.write(file, member), Arrays.copyOf(member, kept), APPEND));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {".gz", ".bz2", ".zst", ".deflate"})
  void aChangedByteNeverChangesTheLinesOfAFormatWithChecksums(String ending) throws IOException {
    List<String> lines = lines(3);
    byte[] whole = pack(ending, lines);
    for (int at = 0; at < whole.length; at++) {
      byte[] damaged = whole.clone();
      damaged[at] ^= 0x24;
      Path file = Files.write(folder.resolve("damaged" + ending), damaged);
      try {
        assertThat(read(file)).isEqualTo(lines);
      } catch (StorageException e) {
        assertThat(e).hasMessageContaining(file.toString());
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {".lz4", ".snappy"})
  void aDamagedLengthInHadoopsFormatIsRefused(String ending) throws IOException {
    for (int at = 0; at < 2 * Integer.BYTES; at++) {
      byte[] damaged = pack(ending, lines(3));
      damaged[at] ^= 0x24;
      assertRefused(Files.write(folder.resolve("damaged" + ending), damaged));
    }
  }

  @ParameterizedTest
  @MethodSource("endings")
  void aFileOfAnotherFormatIsRefused(String ending) throws IOException {
    Path file = folder.resolve("misnamed" + ending);
    assertRefused(Files.writeString(file, "80 81\n82 83\n"));
    assertRefused(Files.writeString(Files.write(file, pack(ending, lines(3))), "more\n", APPEND));
    for (String other : endings()) {
      if (!other.equals(ending)) {
        assertRefused(Files.write(file, pack(other, lines(3))));
      }
    }
  }

  @Test
  void anEndingInCapitalsCounts() throws IOException {
    assertThat(read(Files.write(folder.resolve("A.BZ2"), pack(".bz2", List.of("a")))))
        .containsExactly("a");
  }

  @Test
  void theLz4CommandsFormatIsRefusedWithARemedy() throws IOException {
    Path file = folder.resolve("frame.lz4");
    try (OutputStream out = new LZ4FrameOutputStream(Files.newOutputStream(file))) {
      out.write("a line\n".getBytes(UTF_8));
    }
    assertThatThrownBy(() -> read(file))
        .hasMessageContainingAll("frame.lz4", "lz4 command", "unpack it");
  }

  @Test
  void aFileThatShrinksBeforeOrWhileItIsReadIsRefused() throws IOException {
    Path file = Files.write(folder.resolve("log"), lines(30_000));
    List<TextSplit> splits = splits(file);
    Records<Line> open = splits.get(splits.size() - 1).read(format, 1000);
    try (RandomAccessFile shrinking = new RandomAccessFile(file.toFile(), "rw")) {
      shrinking.setLength(shrinking.length() - 1000);
    }
    assertThatThrownBy(() -> open.forEach(line -> {}))
        .hasMessageContainingAll(file.toString(), "when the job listed it");
    assertThatThrownBy(() -> read(splits)).hasMessageContaining("when the job listed it");
  }

  @ParameterizedTest
  @ValueSource(longs = {-60_000, 1, 60_000})
  void aFileThatIsReplacedByOneOfTheSameLengthIsRefused(long laterMillis) throws IOException {
    Path file = writtenAt(LISTED_MILLIS, "a\n");
    List<TextSplit> splits = splits(file);
    writtenAt(LISTED_MILLIS + laterMillis, "b\n");
    assertThatThrownBy(() -> read(splits))
        .hasMessageContainingAll(file.toString(), "changed or replaced");
  }

  @Test
  void aTimeThatIsRoundedToSecondsIsNoChange() throws IOException {
    List<TextSplit> splits = splits(writtenAt(LISTED_MILLIS, "a\n"));
    writtenAt(LISTED_MILLIS / 1000 * 1000, "a\n");
    assertThat(read(splits)).containsExactly("a");
  }

  private Path writtenAt(long millis, String text) throws IOException {
    return Files.setLastModifiedTime(
        Files.writeString(folder.resolve("text"), text), FileTime.fromMillis(millis));
  }

  @Test
  void onlyAPlainFileMayGrow() throws IOException {
    Path plain = Files.writeString(folder.resolve("log"), "a\nb");
    Path packed = Files.write(folder.resolve("log.gz"), pack(".gz", List.of("a")));
    List<TextSplit> ofPlain = splits(plain);
    List<TextSplit> ofPacked = splits(packed);
    Files.writeString(plain, "\nc\n", APPEND);
    Files.write(packed, pack(".gz", lines(30_000)), APPEND);
    assertThat(read(ofPlain)).containsExactly("a", "b");
    assertThatThrownBy(() -> read(ofPacked)).hasMessageContaining("when the job listed it");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
  void wideTextIsRefusedWithARemedy(String charset) throws IOException {
    for (String text : List.of("\ufeffpear", "\ufeff梨\n")) {
      Path file = Files.writeString(folder.resolve("wide.txt"), text, Charset.forName(charset));
      assertThatThrownBy(() -> read(file)).hasMessageContainingAll("wide.txt", "as UTF-8");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"\377\376 no zero\nb", "a\0b\0\n\377\376c\0", "BZh91AY&SY\n\37\213"})
  void otherBytesInAPlainFilePassThrough(String bytes) throws IOException {
    assertThat(read(Files.writeString(folder.resolve("bytes"), bytes, ISO_8859_1)))
        .containsExactly(bytes.split("\n"));
  }

  @Test
  void aLineOfAnySplitKnowsItsOffsetAndReadsItsFileFromTheStart() throws IOException {
    List<String> lines = lines(30_000);
    Path file = Files.write(folder.resolve("text"), lines);
    try (Records<Line> later = splits(file).get(2).read(format, 1000)) {
      Line line = later.next();
      assertThat(Files.readString(file).indexOf(line.text())).isEqualTo(line.offset());
      assertThat(line.readFile().map(Line::text).stream().toList()).isEqualTo(lines);
    }
  }

  private static List<String> lines(int count) {
    return new Random(1).longs(count).mapToObj(Long::toString).toList();
  }

  /** Hadoop's own codecs write the files, where they can. */
  private byte[] pack(String ending, List<String> lines) throws IOException {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (OutputStream out =
        ending.equals(".zst")
            ? new ZstdOutputStream(packed).setChecksum(true)
            : new CompressionCodecFactory(conf)
                .getCodec(new org.apache.hadoop.fs.Path("a" + ending))
                .createOutputStream(packed)) {
      // One large write makes a block of several chunks, and small ones make blocks of one.
      int half = lines.size() / 2;
      if (half > 0) {
        out.write((String.join("\n", lines.subList(0, half)) + "\n").getBytes(UTF_8));
      }
      for (String line : lines.subList(half, lines.size())) {
        out.write((line + "\n").getBytes(UTF_8));
      }
    }
    return packed.toByteArray();
  }

  private void assertRefused(Path file) throws IOException {
    assertThatThrownBy(() -> read(file), "%s of %d bytes", file, Files.size(file))
        .isInstanceOf(StorageException.class)
        .hasMessageContaining(file.toString());
  }

  private List<TextSplit> splits(Path file) {
    return TextFiles.split(conf, List.of(file.toString()), 7, 1 << 20).stream()
        .map(TextFiles.Split::range)
        .toList();
  }

  private List<String> read(Path file) {
    return read(splits(file));
  }

  private List<String> read(List<TextSplit> splits) {
    return splits.stream()
        .flatMap(split -> split.read(format, 1000).stream())
        .map(line -> new String(line.bytes(), ISO_8859_1))
        .toList();
  }
}
