package dev.bobbin.protocol.internal.settings;

import static java.util.Comparator.comparingInt;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.hadoop.conf.Configuration;

/** Finds "bobbin." keys that are not settings, which would otherwise be ignored silently. */
public final class UnknownKeys {
  private static final String PREFIX = "bobbin.";

  private UnknownKeys() {}

  /** Returns a warning for each unknown key, with the nearest known name. */
  public static List<String> in(Configuration conf) {
    List<String> known = Settings.ALL.stream().map(Setting::key).toList();
    return StreamSupport.stream(conf.spliterator(), false)
        .map(Map.Entry::getKey)
        .filter(
            key -> key.regionMatches(true, 0, PREFIX, 0, PREFIX.length()) && !known.contains(key))
        .sorted()
        .map(key -> warningFor(key, known))
        .toList();
  }

  private static String warningFor(String key, List<String> known) {
    String typed = key.toLowerCase(Locale.ROOT);
    String nearest = Collections.min(known, comparingInt(name -> edits(typed, name)));
    return key + " is not a setting, and is ignored. Did you mean " + nearest + "?";
  }

  /** Returns the Levenshtein distance. */
  private static int edits(String typed, String name) {
    int[] row = IntStream.rangeClosed(0, name.length()).toArray();
    for (int i = 0; i < typed.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 0; j < name.length(); j++) {
        int replaced = diagonal + (typed.charAt(i) == name.charAt(j) ? 0 : 1);
        diagonal = row[j + 1];
        row[j + 1] = Math.min(replaced, Math.min(row[j], diagonal) + 1);
      }
    }
    return row[name.length()];
  }
}
