package dev.bobbin.spark.internal.write;

import static java.lang.invoke.MethodType.methodType;

import dev.bobbin.spark.internal.SparkInternals;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.MapStatus$;
import org.apache.spark.storage.BlockManagerId;

/**
 * Keeps a map's row checksums, and makes its {@link MapStatus}. From Spark 4.1 on, the scheduler
 * compares them when a map runs again, and rolls later stages back if they differ. Without them
 * those stages could mix the rows of both runs.
 */
final class RowChecksums {
  /** Calls into the Spark that runs. They are constants, so that the JIT inlines them. */
  private record Calls(
      MethodHandle checksumsOf, MethodHandle update, MethodHandle total, MethodHandle status) {}

  private static final MethodType STATUS =
      methodType(MapStatus.class, BlockManagerId.class, long[].class, long.class);
  private static final MethodType UPDATE =
      methodType(void.class, Object.class, Object.class, Object.class);
  private static final Calls CALLS = SparkInternals.link(RowChecksums::findCalls);

  /** One for each partition, or none if the shuffle is not checked. */
  private final Object[] checksums;

  RowChecksums(ShuffleDependency<?, ?, ?> shuffle) {
    try {
      checksums = (Object[]) CALLS.checksumsOf().invoke(shuffle);
    } catch (Throwable e) {
      throw SparkInternals.rethrow(e);
    }
  }

  /** Does nothing but load the class, so that an unsupported Spark fails as it starts. */
  static void link() {}

  /**
   * Goes by the status's signature, so a Spark that expects a checksum never gets a made-up one.
   */
  private static Calls findCalls() throws ReflectiveOperationException {
    MethodHandles.Lookup lookup = MethodHandles.lookup();
    if (Arrays.stream(MapStatus$.class.getMethods())
        .anyMatch(method -> method.getName().equals("apply") && method.getParameterCount() == 4)) {
      Class<?> type = lookup.findClass("org.apache.spark.shuffle.checksum.RowBasedChecksum");
      return new Calls(
          lookup.unreflect(ShuffleDependency.class.getMethod("rowBasedChecksums")),
          lookup.unreflect(type.getMethod("update", Object.class, Object.class)).asType(UPDATE),
          lookup.unreflect(type.getMethod("getAggregatedChecksumValue", type.arrayType())),
          lookup.bind(MapStatus$.MODULE$, "apply", STATUS.appendParameterTypes(long.class)));
    }
    MethodHandle none = MethodHandles.constant(Object[].class, new Object[0]);
    return new Calls(
        MethodHandles.dropArguments(none, 0, Object.class),
        MethodHandles.empty(UPDATE),
        MethodHandles.empty(methodType(long.class, Object[].class)),
        MethodHandles.dropArguments(
            lookup.bind(MapStatus$.MODULE$, "apply", STATUS), 3, long.class));
  }

  void update(int partition, Object key, Object value) {
    if (checksums != null && checksums.length > 0) {
      try {
        CALLS.update().invokeExact(checksums[partition], key, value);
      } catch (Throwable e) {
        throw SparkInternals.rethrow(e);
      }
    }
  }

  MapStatus statusOf(BlockManagerId location, long[] lengths, long map) {
    try {
      long total = (long) CALLS.total().invoke(checksums);
      return (MapStatus) CALLS.status().invoke(location, lengths, map, total);
    } catch (Throwable e) {
      throw SparkInternals.rethrow(e);
    }
  }
}
