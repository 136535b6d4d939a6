package dev.bobbin.spark.internal.read;

import dev.bobbin.spark.internal.SparkInternals;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.util.collection.ExternalSorter;
import scala.Option;
import scala.math.Ordering;

/** Creates Spark's sorters, whose constructor differs between its versions. */
final class Sorters {
  /** The sorter's parameters in every version. Later versions add more, each with a default. */
  private static final int FIRST_PARAMETERS = 5;

  private final Constructor<?> sorter = ExternalSorter.class.getConstructors()[0];
  private final List<Method> defaults = new ArrayList<>();

  Sorters() {
    for (int i = FIRST_PARAMETERS + 1; i <= sorter.getParameterCount(); i++) {
      String name = "$lessinit$greater$default$" + i;
      defaults.add(SparkInternals.link(() -> ExternalSorter.class.getMethod(name)));
    }
  }

  @SuppressWarnings("unchecked") // Without an aggregator, a sorter keeps the values' type.
  <K, C> ExternalSorter<K, C, C> create(
      TaskContext context, Option<Ordering<K>> ordering, Serializer serializer) {
    List<Object> arguments =
        new ArrayList<>(List.of(context, Option.empty(), Option.empty(), ordering, serializer));
    try {
      for (Method fallback : defaults) {
        arguments.add(fallback.invoke(null));
      }
      return (ExternalSorter<K, C, C>) sorter.newInstance(arguments.toArray());
    } catch (ReflectiveOperationException e) {
      throw SparkInternals.rethrow(e);
    }
  }
}
