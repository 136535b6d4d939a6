package dev.bobbin.examples;

import java.util.ArrayList;
import java.util.List;

/**
 * Cuts a line into cells. A cell between double quotes may hold separators.
 *
 * @param delimiters characters that each end a cell, so that two in a row enclose an empty cell
 * @param blanks whether a run of white space ends a cell too
 */
record Separator(String name, String delimiters, boolean blanks) {
  static final Separator TAB = new Separator("tab", "\t", false);
  static final Separator SEMICOLON = new Separator("semicolon", ";", false);
  static final Separator COMMA = new Separator("comma", ",", false);
  static final Separator BLANK = new Separator("blank", "", true);
  static final Separator ANY = new Separator("any", ",;", true);

  /** The separators of spreadsheets, starting with the one least likely to be part of a name. */
  static final List<Separator> TABULAR = List.of(TAB, SEMICOLON, COMMA);

  /** Parses a value of {@code --separator}: a name, or the character itself. */
  static Separator named(String name) {
    return switch (name) {
      case "tab", "\t" -> TAB;
      case "semicolon", ";" -> SEMICOLON;
      case "comma", "," -> COMMA;
      case "blank", " " -> BLANK;
      case "any" -> ANY;
      default -> new Separator("'" + name + "'", name, false);
    };
  }

  /** Returns whether names may hold blanks without quotes. */
  boolean isTabular() {
    return !blanks;
  }

  boolean occursIn(String text) {
    for (int at = 0; at < text.length(); at++) {
      if (endsCell(text, at)) {
        return true;
      }
    }
    return false;
  }

  /** Returns at least one cell. Blanks around a cell are dropped. */
  List<String> cut(String line) {
    List<String> cells = new ArrayList<>();
    int at = 0;
    while (true) {
      int start = afterPadding(line, at);
      int end = afterQuotes(line, start);
      if (end > start && (endsCell(line, end) || endsCell(line, afterPadding(line, end)))) {
        cells.add(line.substring(start + 1, end - 1).replace("\"\"", "\""));
      } else {
        end = start;
        while (!endsCell(line, end)) {
          end++;
        }
        cells.add(line.substring(start, end).stripTrailing());
      }
      at = afterPadding(line, end);
      if (at == line.length()) {
        return cells;
      } else if (isDelimiter(line.charAt(at))) {
        at++;
      }
    }
  }

  /** Returns the end of the quoted text at {@code start}, or {@code start} if there is none. */
  private static int afterQuotes(String line, int start) {
    int end = start;
    while (line.startsWith("\"", end)) {
      end = line.indexOf('"', end + 1) + 1;
      if (end == 0) {
        return start;
      }
    }
    return end;
  }

  private int afterPadding(String line, int from) {
    int at = from;
    while (at < line.length() && isBlank(line.charAt(at)) && !isDelimiter(line.charAt(at))) {
      at++;
    }
    return at;
  }

  private boolean endsCell(String line, int at) {
    return at == line.length()
        || isDelimiter(line.charAt(at))
        || (blanks && isBlank(line.charAt(at)));
  }

  private boolean isDelimiter(char character) {
    return delimiters.indexOf(character) >= 0;
  }

  private static boolean isBlank(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
  }

  @Override
  public String toString() {
    return name;
  }
}
