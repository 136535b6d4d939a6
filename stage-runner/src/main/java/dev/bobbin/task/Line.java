package dev.bobbin.task;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.storage.Records;

/** A line of a text file, without its line end or a byte-order mark. Bobbin implements it. */
public interface Line {

  /** Returns the bytes as they are in the file. The caller may keep or change the array. */
  byte[] bytes();

  /** Returns the bytes read as UTF-8. */
  default String text() {
    return new String(bytes(), UTF_8);
  }

  /** Returns the file's name and the line's position in it, for an error message. */
  String position();

  /** Returns how many bytes come before the line in its file, once that is decompressed. */
  long offset();

  /**
   * Reads the line's file from its start, so that the task of any split can see a header. The
   * caller closes the records.
   */
  Records<Line> readFile();
}
