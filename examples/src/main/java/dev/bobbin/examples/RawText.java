package dev.bobbin.examples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bobbin.task.Line;

/** Reads vertices and stop words as one character per byte, so that any encoding is preserved. */
final class RawText {
  private RawText() {}

  /** Returns a line's text. It refuses a zero byte, with which a name would match no other. */
  static String decode(Line line) {
    String text = new String(line.bytes(), ISO_8859_1);
    if (text.indexOf(0) >= 0) {
      throw new IllegalArgumentException(
          line.position()
              + " has a zero byte, as UTF-16 and binary files do. Save the file as UTF-8 text.");
    }
    return text;
  }
}
