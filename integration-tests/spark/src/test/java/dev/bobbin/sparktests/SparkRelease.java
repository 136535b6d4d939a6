package dev.bobbin.sparktests;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.apache.commons.lang3.reflect.ConstructorUtils.invokeConstructor;
import static org.apache.commons.lang3.reflect.MethodUtils.invokeMethod;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * One release's shuffle client, with that release's own libraries, in a class loader of its own.
 * Its classes differ between releases, so they are called by reflection.
 *
 * <p>The loader is never closed, because a client's threads go on loading classes for some seconds
 * after it has been closed.
 */
final class SparkRelease {
  private final String version;
  private final URLClassLoader loader;

  SparkRelease(String version) throws IOException {
    this.version = version;
    List<URL> jars = new ArrayList<>();
    for (Path jar : filesUnder(jarsOf(version))) {
      jars.add(jar.toUri().toURL());
    }
    loader = new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
  }

  static Path jarsOf(String version) {
    return Path.of(System.getProperty("spark.jars"), version, "target", "lib");
  }

  /** Registers the executor, and then fetches its blocks on another connection, as Spark does. */
  List<byte[]> registerAndFetch(
      Node node, Map<String, String> settings, ExecutorFiles executor, String... blocks)
      throws Exception {
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(loader);
    try (AutoCloseable client = newClient(settings)) {
      invokeMethod(client, "init", Node.APPLICATION.toString());
      Object folders =
          invokeConstructor(
              type("shuffle.protocol.ExecutorShuffleInfo"),
              executor.dirs().toArray(String[]::new),
              ExecutorFiles.SUBFOLDERS,
              "org.apache.spark.shuffle.sort.SortShuffleManager");
      invokeMethod(
          client, "registerWithShuffleServer", LOOPBACK, node.port(), executor.id(), folders);
      return fetch(client, node, executor, blocks);
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
  }

  private AutoCloseable newClient(Map<String, String> settings)
      throws ReflectiveOperationException {
    Map<String, String> all = new HashMap<>(settings);
    all.put("spark.shuffle.io.maxRetries", "0");
    Object conf =
        invokeConstructor(
            type("util.TransportConf"),
            "shuffle",
            invokeConstructor(type("util.MapConfigProvider"), all));
    Object secrets =
        implement(
            "sasl.SecretKeyHolder",
            (self, method, arguments) ->
                method.getName().equals("getSaslUser") ? "sparkSaslUser" : Node.SECRET);
    return (AutoCloseable)
        invokeConstructor(
            type(
                version.startsWith("2.")
                    ? "shuffle.ExternalShuffleClient"
                    : "shuffle.ExternalBlockStoreClient"),
            conf,
            secrets,
            settings.containsKey("spark.authenticate"),
            SECONDS.toMillis(Client.TIMEOUT_SECONDS));
  }

  private List<byte[]> fetch(Object client, Node node, ExecutorFiles executor, String[] blocks)
      throws ReflectiveOperationException {
    Map<Object, CompletableFuture<byte[]>> results = new LinkedHashMap<>();
    for (String block : blocks) {
      results.put(block, new CompletableFuture<>());
    }
    Object listener =
        implement(
            "shuffle.BlockFetchingListener",
            (self, method, arguments) -> {
              if (method.isDefault()) {
                return InvocationHandler.invokeDefault(self, method, arguments);
              }
              CompletableFuture<byte[]> result = results.get(arguments[0]);
              if (arguments[1] instanceof Throwable failure) {
                return result.completeExceptionally(failure);
              }
              try (InputStream in = (InputStream) invokeMethod(arguments[1], "createInputStream")) {
                return result.complete(in.readAllBytes());
              }
            });
    invokeMethod(
        client, "fetchBlocks", LOOPBACK, node.port(), executor.id(), blocks, listener, null);
    return results.values().stream().map(Client::resultOf).toList();
  }

  private Object implement(String name, InvocationHandler methods) throws ClassNotFoundException {
    return Proxy.newProxyInstance(loader, new Class<?>[] {type(name)}, methods);
  }

  private Class<?> type(String name) throws ClassNotFoundException {
    return loader.loadClass("org.apache.spark.network." + name);
  }
}
