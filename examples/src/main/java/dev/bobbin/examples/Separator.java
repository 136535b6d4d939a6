package dev.bobbin.examples;

import java.util.ArrayList;
import java.util.List;

/** Cuts a line into cells. A cell between double quotes may hold separators. */
final class Separator {
  static final Separator TAB = new Separator("tab", "\t", false);
  static final Separator SEMICOLON = new Separator("semicolon", ";", false);
  static final Separator COMMA = new Separator("comma", ",", false);
  static final Separator BLANK = new Separator("blank", "", true);
  static final Separator ANY = new Separator("any", ",;", true);

  /** Those of spreadsheets, from the one that is least often part of a name. */
  static final List<Separator> OF_TABLES = List.of(TAB, SEMICOLON, COMMA);

  private final String name;

  /** Each of these ends a cell, so two in a row enclose an empty one. */
  private final String signs;

  /** Whether a run of white space ends a cell too. */
  private final boolean blanks;

  private Separator(String name, String signs, boolean blanks) {
    this.name = name;
    this.signs = signs;
    this.blanks = blanks;
  }

  /** Takes a value of {@code --separator}: a name, or the character itself. */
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
  boolean isOfTable() {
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
      } else if (isSign(line.charAt(at))) {
        at++;
      }
    }
  }

  /** Returns {@code start} unless a quote opens there and is closed. Two stand for one within. */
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
    while (at < line.length() && isBlank(line.charAt(at)) && !isSign(line.charAt(at))) {
      at++;
    }
    return at;
  }

  private boolean endsCell(String line, int at) {
    return at == line.length() || isSign(line.charAt(at)) || (blanks && isBlank(line.charAt(at)));
  }

  private boolean isSign(char character) {
    return signs.indexOf(character) >= 0;
  }

  private static boolean isBlank(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
  }

  @Override
  public String toString() {
    return name;
  }
}
