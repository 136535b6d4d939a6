package dev.bobbin.executor.internal.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.testing.Corpus;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;

public final class FrameFuzzTest {
  @Test
  void keptInputsAreReadOrRefused() throws IOException {
    assertThat(Corpus.of(FrameFuzzTest.class))
        .isNotEmpty()
        .allSatisfy(FrameFuzzTest::fuzzerTestOneInput);
  }

  public static void fuzzerTestOneInput(byte[] input) {
    for (byte[] frames : List.of(input, withChecksums(input))) {
      Corpus.accepts(
          () -> {
            FrameReader reader = new FrameReader(new ByteArrayInputStream(frames));
            while (reader.nextRecord()) {
              assertThat(reader.recordEnd())
                  .isBetween(reader.recordStart(), reader.record().length);
            }
          });
      ByteArrayOutputStream copy = new ByteArrayOutputStream();
      if (Corpus.accepts(
          () -> new FrameReader(new ByteArrayInputStream(frames)).copyFrames(copy))) {
        assertThat(copy.toByteArray()).isEqualTo(frames);
      }
    }
  }

  private static byte[] withChecksums(byte[] input) {
    ByteBuffer frames = ByteBuffer.wrap(input.clone());
    for (int start = 0; start + Frame.HEADER_BYTES <= input.length; ) {
      int stored =
          Math.min(frames.getInt(start) & 0xffffff, input.length - start - Frame.HEADER_BYTES);
      CRC32C crc = new CRC32C();
      crc.update(input, start, 8);
      crc.update(input, start + Frame.HEADER_BYTES, stored);
      frames.putInt(start + 8, (int) crc.getValue());
      start += Frame.HEADER_BYTES + stored;
    }
    return frames.array();
  }
}
