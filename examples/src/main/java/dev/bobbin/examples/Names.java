package dev.bobbin.examples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bobbin.task.Line;

/**
 * Vertices and stop words are taken as bytes, a character for each, so that they leave as they
 * came.
 */
final class Names {
  private Names() {}

  /** No name holds a zero byte, and one that did would silently match nothing. */
  static String on(Line line) {
    String text = new String(line.bytes(), ISO_8859_1);
    if (text.indexOf(0) >= 0) {
      throw new IllegalArgumentException(
          line.position()
              + " has a zero byte, as UTF-16 and binary files do. Save the file as UTF-8 text.");
    }
    return text;
  }
}
