package dev.bobbin.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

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
        "a b # why",
        "\"a\",\"b\"",
        "\"a\";b;\"c\""
      })
  void columnsAreSplitByBlanksACommaOrASemicolon(String text) {
    assertThat(parse(text)).contains(new Edge("a", "b"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " \t", "# a b", "  #a b", ",,", ";", "\"\",\"\""})
  void emptyLinesAndCommentsAreNoEdges(String text) {
    assertThat(parse(text)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"alone", "alone ", "a,", ",b", "a,,b", ",a,b", "\"a b\"", "\"a\",\"\""})
  void aLineWithoutBothColumnsIsQuotedWithItsPosition(String text) {
    assertThatThrownBy(() -> parse(text))
        .hasMessage(
            "edges.txt, line 3: an edge needs two columns, but the line is \"" + text + "\"");
  }

  @Test
  void aHashInsideALineIsPartOfAName() {
    assertThat(parse("c# #general")).contains(new Edge("c#", "#general"));
  }

  @Test
  void quotesKeepSeparatorsInAName() {
    assertThat(parse("\"New York, NY\",\"the \"\"Hub\"\"\""))
        .contains(new Edge("New York, NY", "the \"Hub\""));
    assertThat(parse("5\" \"x")).contains(new Edge("5\"", "\"x"));
  }

  @Test
  void aLineOfUtf16IsRefusedWithARemedy() {
    assertThatThrownBy(() -> parse("a\0 \0b\0"))
        .hasMessageContainingAll("edges.txt, line 3", "UTF-16", "Save the file as UTF-8");
  }

  /** Reads the text as the third line of a file that has no one separator. */
  private static Optional<Edge> parse(String text) {
    return EdgeFile.read("x y\ny,x\n" + text).stream().skip(2).findFirst();
  }
}
