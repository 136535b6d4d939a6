package dev.bobbin.benchmarks.work;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;

/**
 * A shuffle of equal blocks that do not compress. Its digest weighs each block by the reducer that
 * got it, and sums the words at a stride: all of them in the first pass, and one per KiB in the
 * timed ones.
 */
public record Blocks(int shuffle, int maps, int reducers, int bytes) {
  public static final int EVERY_BYTE = Long.BYTES;
  public static final int SAMPLED = 1 << 10;

  /** The application whose blocks Spark's client asks for. */
  public static final String SPARK_APPLICATION = "application_1_0003";

  /** How many reducers run at once. */
  public static final int THREADS = 2;

  private static final int STARTS = 1 << 20;
  private static final byte[] NOISE = new byte[STARTS + (1 << 20)];

  static {
    new Random(1).nextBytes(NOISE);
  }

  public static Blocks parse(String text) {
    int[] numbers = Arrays.stream(text.split(",")).mapToInt(Integer::parseInt).toArray();
    return new Blocks(numbers[0], numbers[1], numbers[2], numbers[3]);
  }

  public long count() {
    return (long) maps * reducers;
  }

  public ByteBuffer block(int map, int reducer) {
    return ByteBuffer.wrap(NOISE)
        .slice((int) ((map * 7919L + reducer * 104_729L) % STARTS), bytes)
        .asReadOnlyBuffer();
  }

  public long digest(int stride) {
    long digest = 0;
    for (int map = 0; map < maps; map++) {
      for (int reducer = 0; reducer < reducers; reducer++) {
        digest += weight(reducer) * sum(block(map, reducer), bytes, stride);
      }
    }
    return digest;
  }

  public static long weight(int reducer) {
    return 2L * reducer + 1;
  }

  public static long sum(ByteBuffer bytes, int length, int stride) {
    long sum = 0;
    for (int offset = 0; offset < length; offset += stride) {
      sum += bytes.getLong(offset);
    }
    return sum;
  }

  @Override
  public String toString() {
    return shuffle + "," + maps + "," + reducers + "," + bytes;
  }
}
