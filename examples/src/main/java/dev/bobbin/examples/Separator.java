package dev.bobbin.examples;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Cuts a line into cells. A cell between double quotes may hold separators. */
final class Separator {
  /** Text between quotes, in which a quote is written twice. */
  static final String QUOTED = "\"((?:[^\"]++|\"\")*+)\"";

  static final Separator TAB = at("tab", '\t');
  static final Separator SEMICOLON = at("semicolon", ';');
  static final Separator COMMA = at("comma", ',');
  static final Separator BLANK = new Separator("blank", "\\s", "\\s", "\\s++");
  static final Separator ANY = new Separator("any", "\\s,;", "\\s", "\\s*+[,;]|\\s++");

  /** Those of spreadsheets, from the one that is least often part of a name. */
  static final List<Separator> OF_TABLES = List.of(TAB, SEMICOLON, COMMA);

  private final String name;

  /** Its groups are the quoted text, or else the plain text, and then the separator. */
  private final Pattern cell;

  private Separator(String name, String characters, String padding, String separator) {
    this.name = name;
    cell =
        Pattern.compile(
            "\\G%1$s*+(?:%2$s(?=%1$s*+(?:%3$s|\\z)|%3$s)|([^%4$s]*+))(?:%1$s*?(%3$s)|%1$s*+\\z)"
                .formatted(padding, QUOTED, separator, characters));
  }

  private static Separator at(String name, char character) {
    String escaped = "\\x{%x}".formatted((int) character);
    return new Separator(name, escaped, "[\\s&&[^" + escaped + "]]", escaped);
  }

  /** Takes a value of {@code --separator}: a name, or the character itself. */
  static Separator named(String name) {
    return switch (name) {
      case "tab", "\t" -> TAB;
      case "semicolon", ";" -> SEMICOLON;
      case "comma", "," -> COMMA;
      case "blank", " " -> BLANK;
      case "any" -> ANY;
      default -> at("'" + name + "'", name.charAt(0));
    };
  }

  /** Returns whether names may hold blanks without quotes. */
  boolean isOfTable() {
    return !equals(BLANK) && !equals(ANY);
  }

  /** Returns at least one cell. Blanks around a cell are dropped. */
  List<String> cut(String line) {
    List<String> cells = new ArrayList<>();
    Matcher next = cell.matcher(isOfTable() ? line : line.trim());
    while (next.find()) {
      cells.add(next.group(1) == null ? next.group(2).trim() : next.group(1).replace("\"\"", "\""));
      if (next.group(3) == null) {
        break;
      }
    }
    return cells;
  }

  @Override
  public String toString() {
    return name;
  }
}
