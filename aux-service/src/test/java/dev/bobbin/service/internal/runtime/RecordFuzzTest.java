package dev.bobbin.service.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.testing.Corpus;
import dev.bobbin.service.internal.front.bobbin.ApplicationRecord;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;

public final class RecordFuzzTest {
  @Test
  void keptInputsAreReadOrRefused() throws IOException {
    assertThat(Corpus.of(RecordFuzzTest.class))
        .isNotEmpty()
        .allSatisfy(RecordFuzzTest::fuzzerTestOneInput);
  }

  /** What is accepted is written back as it came. */
  public static void fuzzerTestOneInput(byte[] input) {
    for (ByteBuffer file : List.of(ByteBuffer.wrap(input), Corpus.sealed(input))) {
      Corpus.accepts(
          () -> assertThat(NodeRecord.decode(file.duplicate(), "node").encode()).isEqualTo(file));
      Corpus.accepts(
          () ->
              assertThat(ApplicationRecord.decode(file.duplicate(), "application").encode())
                  .isEqualTo(file));
    }
  }
}
