package dev.bobbin.spark.internal;

import org.apache.spark.package$;
import org.apache.spark.unsafe.Platform;

/** Helps to call the parts of Spark that differ between its versions, or that Java cannot see. */
public final class SparkInternals {
  /** A search by reflection. */
  public interface Lookup<T> {
    T find() throws ReflectiveOperationException;
  }

  private SparkInternals() {}

  /**
   * Runs a search. Call it at start-up where possible, so that an unsupported Spark fails then and
   * not in a task.
   */
  public static <T> T link(Lookup<T> lookup) {
    try {
      return lookup.find();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(
          "Bobbin's plugin does not work with Spark "
              + package$.MODULE$.SPARK_VERSION()
              + ". It works with Spark 3.4 to 4.3. Use one of those, or unset spark.shuffle.manager.",
          e);
    }
  }

  /** Throws a checked exception as Scala would, since Spark tells failures apart by their class. */
  public static RuntimeException rethrow(Throwable checked) {
    Platform.throwException(checked);
    return new IllegalStateException(checked);
  }
}
