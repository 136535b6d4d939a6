package dev.bobbin.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.task.Line;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EdgeTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "a b",
        "a\tb",
        "  a \t b  ",
        "a,b",
        "a, b",
        "a ;b",
        "a b 0.5",
        "a,b,,",
        "a;b;weight",
        "a b # why"
      })
  void columnsAreSplitByBlanksACommaOrASemicolon(String text) {
    assertThat(parse(text)).contains(new Edge("a", "b"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " \t", "# a b", "  #a b", ",,", ";"})
  void emptyLinesAndCommentsAreNoEdges(String text) {
    assertThat(parse(text)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"alone", "alone ", "a,", ",b", "a,,b", ",a,b"})
  void aLineWithoutBothColumnsIsQuotedWithItsPosition(String text) {
    assertThatThrownBy(() -> parse(text))
        .hasMessage(
            "edges.txt, line 3: an edge needs two columns, but the line is \"" + text + "\"");
  }

  @Test
  void aHashInsideALineIsPartOfAName() {
    assertThat(parse("c# #general")).contains(new Edge("c#", "#general"));
  }

  private static Optional<Edge> parse(String text) {
    return Edge.parse(
        new Line() {
          @Override
          public byte[] bytes() {
            return text.getBytes(UTF_8);
          }

          @Override
          public String position() {
            return "edges.txt, line 3";
          }
        });
  }
}
