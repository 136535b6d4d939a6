package dev.bobbin.block;

import static java.lang.Integer.parseInt;

import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses and validates {@link BlockId}s. */
final class BlockNames {
  private static final int LONGEST_NAME = 64;
  private static final Pattern SEPARATOR = Pattern.compile("_piece|[_.]");

  private BlockNames() {}

  static BlockId parse(String name) {
    if (name.length() > LONGEST_NAME) {
      throw new IllegalArgumentException("Not a block name: " + name.length() + " characters long");
    }
    BlockId id;
    try {
      id = fromParts(SEPARATOR.split(name, -1));
    } catch (IllegalArgumentException e) {
      id = null;
    }
    // Only the canonical spelling passes, so a name can never hold part of a path.
    if (id == null || !id.name().equals(name)) {
      throw new IllegalArgumentException(
          "Not a block name: '" + name.replaceAll("\\p{Cntrl}", "?") + "'");
    }
    return id;
  }

  private static @Nullable BlockId fromParts(String[] parts) {
    return switch (parts[0] + "/" + parts.length) {
      case "rdd/3" -> new BlockId.Partition(parseInt(parts[1]), parseInt(parts[2]));
      case "broadcast/2" -> new BlockId.BroadcastValue(parseInt(parts[1]));
      case "broadcast/3" -> new BlockId.BroadcastPiece(parseInt(parts[1]), parseInt(parts[2]));
      case "shuffle/5" ->
          parts[4].equals("data")
              ? new BlockId.ShuffleData(parseInt(parts[1]), parseInt(parts[2]), parseInt(parts[3]))
              : new BlockId.ShuffleIndex(
                  parseInt(parts[1]), parseInt(parts[2]), parseInt(parts[3]));
      case "temp/3" ->
          parts[1].equals("shuffle")
              ? new BlockId.TempShuffle(UUID.fromString(parts[2]))
              : new BlockId.TempLocal(UUID.fromString(parts[2]));
      default -> null;
    };
  }

  static void requireNotNegative(int first, int second) {
    if ((first | second) < 0) {
      throw new IllegalArgumentException(
          "A block id cannot hold the negative number " + Math.min(first, second));
    }
  }
}
