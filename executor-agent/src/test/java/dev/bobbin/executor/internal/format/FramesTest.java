package dev.bobbin.executor.internal.format;

import static dev.bobbin.protocol.testing.Fixtures.assertFailsWith;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.codec.Codecs;
import dev.bobbin.protocol.internal.settings.Compression;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class FramesTest {
  private static final List<String> WORDS =
      IntStream.range(0, 60).mapToObj(number -> "word " + number % 7).toList();

  @ParameterizedTest
  @EnumSource
  void recordsOfAnySizeComeBack(Compression compression) throws IOException {
    List<String> records =
        Stream.of(0, 1, 127, 128, 65_530, 65_536, 300_000, 2)
            .map(size -> HexFormat.of().formatHex(randomBytes(size, size)).substring(size))
            .toList();
    assertThat(read(frames(compression, records))).isEqualTo(records);
  }

  @Test
  void framesConcatenateWhateverTheirCompression() throws IOException {
    ByteArrayOutputStream joined = new ByteArrayOutputStream();
    List<String> expected = new ArrayList<>();
    for (Compression compression : Compression.values()) {
      joined.write(frames(compression, WORDS));
      expected.addAll(WORDS);
    }
    assertThat(read(joined.toByteArray())).isEqualTo(expected);
    assertThat(frames(Compression.LZ4, WORDS))
        .hasSizeLessThan(frames(Compression.NONE, WORDS).length / 2);
  }

  @ParameterizedTest
  @EnumSource
  void noRecordIsGivenOutOfAFrameWithAnyBitFlippedOrAnyTailCutOff(Compression compression)
      throws IOException {
    byte[] frame = frames(compression, WORDS);
    for (int bit = 0; bit < frame.length * Byte.SIZE; bit++) {
      byte[] damaged = frame.clone();
      damaged[bit / Byte.SIZE] ^= (byte) (1 << (bit % Byte.SIZE));
      assertCorrupt(damaged);
    }
    for (int length = 1; length < frame.length; length++) {
      assertCorrupt(Arrays.copyOf(frame, length));
    }
    assertCorrupt(new byte[frame.length]);
  }

  private static void assertCorrupt(byte[] frames) {
    assertFailsWith(
        Status.CORRUPT,
        () -> format(Compression.NONE).read(new ByteArrayInputStream(frames)).hasNext());
  }

  private static BlockFormat<String> format(Compression compression) {
    return new BlockFormat.Values<>(Codecs.STRING, new Encoding(compression, 1 << 20));
  }

  private static byte[] frames(Compression compression, List<String> records) throws IOException {
    return format(compression)
        .encode(LazyRecords.from(records.iterator(), () -> {}))
        .readAllBytes();
  }

  private static List<String> read(byte[] frames) {
    return format(Compression.NONE).read(new ByteArrayInputStream(frames)).stream().toList();
  }

  /** Reads files that the first version of the format wrote. They must never change. */
  @ParameterizedTest
  @ValueSource(strings = {"NONE", "LZ4", "ZSTD"})
  void whatFormatVersionOneStoredOpensWhole(String compression) throws IOException {
    Path file = Path.of("src/test/formats/1", compression + ".frames");
    List<String> written = List.of("", "a record", "one that spans frames ".repeat(3000));
    List<String> read = new ArrayList<>();
    try (FrameReader reader = new FrameReader(Files.newInputStream(file))) {
      while (reader.nextRecord()) {
        read.add(
            new String(
                reader.record(),
                reader.recordStart(),
                reader.recordEnd() - reader.recordStart(),
                UTF_8));
      }
    }
    assertThat(read).isEqualTo(written);
  }
}
