package dev.bobbin.spark;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.network.client.TransportClientFactory;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.package$;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.collection.ExternalSorter;
import scala.Option;
import scala.math.Ordering;

/**
 * Reaches, by reflection, the parts of Spark that the reader cannot call directly. They are looked
 * up at start-up, so that an unsupported Spark fails then and not in a task.
 */
final class SparkInternals {
  /** The sorter's parameters in every version. Later versions add more, each with a default. */
  private static final int FIRST_SORTER_PARAMETERS = 5;

  private final VarHandle connections;
  private final VarHandle application;
  private final Constructor<?> sorter = ExternalSorter.class.getConstructors()[0];
  private final List<Method> sorterDefaults = new ArrayList<>();

  SparkInternals() {
    try {
      Class<?> client = BlockStoreClient.class;
      MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(client, MethodHandles.lookup());
      connections = lookup.findVarHandle(client, "clientFactory", TransportClientFactory.class);
      application = lookup.findVarHandle(client, "appId", String.class);
      for (int i = FIRST_SORTER_PARAMETERS + 1; i <= sorter.getParameterCount(); i++) {
        sorterDefaults.add(ExternalSorter.class.getMethod("$lessinit$greater$default$" + i));
      }
      checkDirectCalls();
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(
          "Bobbin's plugin does not work with Spark "
              + package$.MODULE$.SPARK_VERSION()
              + ". It works with Spark 3.4 to 4.3. Use one of those, or unset spark.shuffle.manager.",
          e);
    }
  }

  /** Checks two calls that differ between versions, as the JVM links a call only when it runs. */
  @SuppressWarnings("ReturnValueIgnored") // A look-up that fails throws.
  private static void checkDirectCalls() throws NoSuchMethodException {
    ShuffleReadMetricsReporter.class.getMethod("incRemoteReqsDuration", long.class);
    ShuffleBlockFetcherIterator.class.getConstructor(SparkFetcher.parameterTypes());
  }

  TransportClientFactory connectionsOf(BlockStoreClient client) {
    return (TransportClientFactory) connections.get(client);
  }

  String applicationOf(BlockStoreClient client) {
    return (String) application.get(client);
  }

  @SuppressWarnings("unchecked") // Without an aggregator, a sorter keeps the values' type.
  <K, C> ExternalSorter<K, C, C> newSorter(
      TaskContext context, Option<Ordering<K>> ordering, Serializer serializer) {
    List<Object> arguments =
        new ArrayList<>(List.of(context, Option.empty(), Option.empty(), ordering, serializer));
    try {
      for (Method fallback : sorterDefaults) {
        arguments.add(fallback.invoke(null));
      }
      return (ExternalSorter<K, C, C>) sorter.newInstance(arguments.toArray());
    } catch (ReflectiveOperationException e) {
      throw rethrow(e);
    }
  }

  /** Throws a checked exception as Scala would, since Spark tells failures apart by their class. */
  static RuntimeException rethrow(Exception checked) {
    Platform.throwException(checked);
    return new IllegalStateException(checked);
  }
}
