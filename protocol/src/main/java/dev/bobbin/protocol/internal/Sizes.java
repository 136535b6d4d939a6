package dev.bobbin.protocol.internal;

import java.util.List;
import java.util.Locale;

/** Formats byte counts for people, as in "1.5 MiB". */
public final class Sizes {
  private static final List<String> UNITS = List.of("KiB", "MiB", "GiB", "TiB");

  private Sizes() {}

  public static String format(long bytes) {
    int unit = Math.min(UNITS.size(), (63 - Long.numberOfLeadingZeros(bytes | 1)) / 10);
    return unit == 0
        ? bytes + " B"
        : String.format(Locale.ROOT, "%.1f %s", bytes / Math.pow(1024, unit), UNITS.get(unit - 1));
  }
}
