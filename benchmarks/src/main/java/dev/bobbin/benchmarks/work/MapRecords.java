package dev.bobbin.benchmarks.work;

import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;

/** Records of 100 bytes: a random number as the key, and a value of which half is random. */
public final class MapRecords {
  public static final int BYTES = 100;

  public final Long[] keys;
  public final byte[][] values;

  public MapRecords(int count) {
    Random random = new Random(1);
    keys = new Long[count];
    values = new byte[count][];
    byte[] noise = new byte[(BYTES - Long.BYTES) / 2];
    for (int i = 0; i < count; i++) {
      keys[i] = random.nextLong();
      random.nextBytes(noise);
      values[i] = Arrays.copyOf(noise, BYTES - Long.BYTES);
    }
  }

  public static long digest(int count) {
    MapRecords records = new MapRecords(count);
    return IntStream.range(0, count)
        .mapToLong(i -> digest(records.keys[i], records.values[i]))
        .sum();
  }

  public static long digest(long key, byte[] value) {
    return key * Arrays.hashCode(value);
  }
}
