package dev.bobbin.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PrintedOnceTest {
  @ParameterizedTest
  @CsvSource({
    "abc, abcdef, abcdef, 0",
    "'', abc, abc, 0",
    "abc, abc, abc, 0",
    "abc, abXdef, abcabXdef, 1",
    "abc, ab, abcab, 1"
  })
  void aLaterAttemptIsPrintedOnlyWhereItIsNewOrDiffers(
      String first, String second, String shown, int notices) throws IOException {
    ByteArrayOutputStream terminal = new ByteArrayOutputStream();
    List<String> noticed = new ArrayList<>();
    try (PrintedOnce out = new PrintedOnce(terminal, noticed::add)) {
      out.write(first.getBytes(UTF_8));
      out.startNewAttempt();
      out.write(second.charAt(0));
      out.write(second.substring(1).getBytes(UTF_8));
      out.releaseHeld();
    }
    assertThat(terminal.toString(UTF_8)).isEqualTo(shown);
    assertThat(noticed).hasSize(notices);
  }
}
