package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.front.spark.wire.Fields;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The blocks that a request names, in order. They are decoded one at a time, to save memory. */
interface BlockList {
  /** A block, as the request names it. */
  sealed interface Block {}

  /** Partitions {@code start} until {@code end} of a map's output. */
  record Partitions(int shuffle, long map, int start, int end) implements Block {}

  /** A cached block, which is a whole file. */
  record Cached(String name) implements Block {}

  int size();

  /** Returns the next of the {@link #size} blocks. */
  Block next();

  /** Blocks by number: the maps, each map's reducers, and whether those form a single block. */
  final class ByNumber implements BlockList {
    private final int shuffle;
    private final Fields maps;
    private final Fields reducers;
    private final boolean ranges;
    private final int size;
    private long map;
    private int leftInMap;

    ByNumber(Fields fields) {
      shuffle = fields.readInt();
      int mapCount = fields.readCount(Long.BYTES);
      maps = fields.copy();
      fields.skip((long) mapCount * Long.BYTES);
      if (fields.readInt() != mapCount) {
        throw StatusException.invalid("A fetch has not one list of reducers for each map");
      }
      reducers = fields.copy();
      int numbers = 0;
      boolean allPairs = true;
      for (int i = 0; i < mapCount; i++) {
        int count = fields.readCount(Integer.BYTES);
        fields.skip((long) count * Integer.BYTES);
        numbers += count;
        allPairs &= count == 2;
      }
      ranges = fields.readByte() != 0;
      fields.finish();
      if (ranges && !allPairs) {
        throw StatusException.invalid("A batch fetch has a start and an end for each map");
      }
      size = ranges ? mapCount : numbers;
    }

    @Override
    public int size() {
      return size;
    }

    @Override
    public Block next() {
      while (leftInMap == 0) {
        map = maps.readLong();
        leftInMap = reducers.readInt();
      }
      leftInMap -= ranges ? 2 : 1;
      int start = reducers.readInt();
      return new Partitions(shuffle, map, start, ranges ? reducers.readInt() : start + 1);
    }
  }

  /** Block ids as text: for cached blocks, and from clients with the old fetch protocol. */
  final class ByName implements BlockList {
    private static final Pattern SHUFFLE =
        Pattern.compile("shuffle_(\\d{1,10})_(\\d{1,19})_(\\d{1,10})");
    private static final Pattern CACHED = Pattern.compile("rdd_\\d{1,10}_\\d{1,10}");

    private final Fields names;
    private final int size;

    ByName(Fields fields) {
      size = fields.readCount(Integer.BYTES);
      names = fields;
    }

    @Override
    public int size() {
      return size;
    }

    @Override
    public Block next() {
      String name = names.readString();
      Matcher shuffle = SHUFFLE.matcher(name);
      if (shuffle.matches()) {
        long map = Long.parseLong(shuffle.group(2));
        int reducer = Integer.parseInt(shuffle.group(3));
        return new Partitions(Integer.parseInt(shuffle.group(1)), map, reducer, reducer + 1);
      } else if (CACHED.matcher(name).matches()) {
        return new Cached(name);
      }
      throw StatusException.invalid("'" + name + "' is neither a shuffle block nor a cached one");
    }
  }
}
