package dev.bobbin.spark.internal;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.package$;
import org.apache.spark.unsafe.Platform;
import scala.collection.Seq;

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

  /**
   * Calls a method that takes or returns a sequence, whose type differs between Scala's versions.
   */
  public static <T> List<T> callForList(
      Class<T> type, Object target, String name, Object... arguments) {
    Method method =
        link(
            () ->
                Arrays.stream(target.getClass().getMethods())
                    .filter(any -> any.getName().equals(name))
                    .filter(any -> any.getParameterCount() == arguments.length)
                    .findFirst()
                    .orElseThrow(() -> new NoSuchMethodException(name)));
    try {
      List<T> items = new ArrayList<>();
      for (var all = ((Seq<?>) method.invoke(target, arguments)).iterator(); all.hasNext(); ) {
        items.add(type.cast(all.next()));
      }
      return items;
    } catch (InvocationTargetException e) {
      throw rethrow(e.getTargetException());
    } catch (IllegalAccessException e) {
      throw new LinkageError(name + " is public", e);
    }
  }

  /** Throws a checked exception as Scala would, since Spark tells failures apart by their class. */
  public static RuntimeException rethrow(Throwable checked) {
    Platform.throwException(checked);
    return new IllegalStateException(checked);
  }
}
