package dev.bobbin.sparktests;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.function.IntFunction;
import java.util.function.ToLongFunction;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.FetchFailed;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.metrics.source.Source;
import org.apache.spark.network.shuffle.ExternalBlockStoreClient;
import org.apache.spark.network.shuffle.protocol.ExecutorShuffleInfo;
import org.apache.spark.network.util.NettyUtils;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.BlockManagerId;
import scala.collection.Seq;

/**
 * Spark with the plugin in this JVM, beside a node. The driver writes all map outputs, and Spark's
 * own fetcher reads them from there. Once a test has {@link #place placed} them with made-up
 * executors that share the driver's folder, they come through a service.
 */
final class LocalSpark implements AutoCloseable {
  /** A cluster has one port for the service, so a second node needs an address of its own. */
  static final String OTHER_HOST = "127.0.0.2";

  final BobbinNode node;
  final JavaSparkContext context;
  final List<BlockManagerId> executors = new ArrayList<>();

  /** The tasks that have ended since outputs were last placed. */
  private final List<SparkListenerTaskEnd> tasks = new CopyOnWriteArrayList<>();

  private final Map<String, Long> countsBefore = new HashMap<>();
  private final SparkEnv env;

  /** Each setting is {@code key=value}, and holds for the node too. No value means the default. */
  LocalSpark(String... settings) throws Exception {
    Map<String, String> chosen = new HashMap<>();
    Arrays.stream(settings)
        .map(setting -> setting.split("=", 2))
        .forEach(setting -> chosen.put(setting[0], setting[1]));
    node = new BobbinNode(chosen);
    SparkConf conf =
        new SparkConf()
            .setMaster("local[2]")
            .setAppName("plugin")
            .set("spark.ui.enabled", "false")
            .set("spark.driver.host", "localhost")
            .set("spark.driver.bindAddress", LOOPBACK)
            .set("spark.local.dir", node.newExecutor(Node.APPLICATION).dirs().get(0))
            .set("spark.locality.wait", "0")
            .set("spark.shuffle.manager", "dev.bobbin.spark.BobbinShuffleManager")
            .set("spark.shuffle.service.enabled", "true")
            .set("spark.shuffle.service.port", Integer.toString(node.port()))
            .set("spark.shuffle.service.removeShuffle", "false")
            .set("spark.shuffle.io.maxRetries", "0")
            .set("spark.unsafe.exceptionOnMemoryLeak", "true")
            .set("spark.sql.adaptive.enabled", "false")
            .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer");
    chosen.forEach(conf::set);
    chosen.keySet().stream().filter(key -> chosen.get(key).isEmpty()).forEach(conf::remove);
    context = new JavaSparkContext(conf);
    env = context.env();
    context
        .sc()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd task) {
                tasks.add(task);
              }
            });
    if (chosen.containsKey("spark.authenticate")) {
      node.announce(Node.APPLICATION, env.securityManager().getSecretKey());
    }
    // Local mode has made up an id that no node would take.
    client().close();
    client().init(Node.APPLICATION.toString());
    for (String id : List.of("a", "b", "c")) {
      executors.add(register(id, LOOPBACK));
    }
  }

  private ExternalBlockStoreClient client() {
    return (ExternalBlockStoreClient) env.blockManager().blockStoreClient();
  }

  BlockManagerId register(String id, String host) throws IOException, InterruptedException {
    File[] dirs = env.blockManager().diskBlockManager().localDirs();
    return register(id, host, Arrays.stream(dirs).map(File::toString).toList());
  }

  BlockManagerId register(String id, String host, List<String> dirs)
      throws IOException, InterruptedException {
    client()
        .registerWithShuffleServer(
            host,
            node.port(),
            id,
            new ExecutorShuffleInfo(
                dirs.toArray(String[]::new),
                ExecutorFiles.SUBFOLDERS,
                env.conf().get("spark.shuffle.manager")));
    return executorAt(id, host);
  }

  BlockManagerId executorAt(String id, String host) {
    return BlockManagerId.apply(id, host, node.port(), scala.Option.empty());
  }

  /** Spreads the outputs over the node's three executors. */
  void place(JavaPairRDD<?, ?> shuffled) throws Exception {
    place(shuffled, map -> executors.get(map % executors.size()));
  }

  /** Says where the output of each map, by its index, lies. Counting starts anew. */
  void place(JavaPairRDD<?, ?> shuffled, IntFunction<BlockManagerId> writer) throws Exception {
    place(shuffleOf(shuffled).shuffleId(), writer);
  }

  void place(int shuffle, IntFunction<BlockManagerId> writer) throws Exception {
    MapStatus[] outputs = outputsOf(shuffle);
    for (int map = 0; map < outputs.length; map++) {
      tracker().updateMapOutput(shuffle, outputs[map].mapId(), writer.apply(map));
    }
    tasks().clear();
    counters().metricRegistry().getCounters().forEach((k, v) -> countsBefore.put(k, v.getCount()));
  }

  private MapOutputTrackerMaster tracker() {
    return (MapOutputTrackerMaster) env.mapOutputTracker();
  }

  MapStatus[] outputsOf(JavaPairRDD<?, ?> shuffled) {
    return outputsOf(shuffleOf(shuffled).shuffleId());
  }

  MapStatus[] outputsOf(int shuffle) {
    return tracker().shuffleStatuses().apply(shuffle).mapStatuses();
  }

  Path fileOf(JavaPairRDD<?, ?> shuffled, int map, String extension) {
    return fileOf(shuffleOf(shuffled).shuffleId(), map, extension);
  }

  Path fileOf(int shuffle, int map, String extension) {
    long id = outputsOf(shuffle)[map].mapId();
    String name = "shuffle_%d_%d_0.%s".formatted(shuffle, id, extension);
    return env.blockManager().diskBlockManager().getFile(name).toPath();
  }

  /** Returns the names of all files in the executor's folders. */
  List<String> files() {
    return Arrays.stream(env.blockManager().diskBlockManager().localDirs())
        .flatMap(BobbinNode::filesUnder)
        .map(file -> file.getFileName().toString())
        .toList();
  }

  SparkSession sql() {
    return SparkSession.builder().getOrCreate();
  }

  long total(ToLongFunction<TaskMetrics> metric) throws TimeoutException {
    return tasks().stream().map(SparkListenerTaskEnd::taskMetrics).mapToLong(metric).sum();
  }

  static ShuffleDependency<?, ?, ?> shuffleOf(JavaPairRDD<?, ?> shuffled) {
    return (ShuffleDependency<?, ?, ?>) firstOf(shuffled.rdd(), "dependencies");
  }

  private Source counters() {
    return (Source) firstOf(env.metricsSystem(), "getSourcesByName", "Bobbin");
  }

  /** By reflection, because the two Scala versions return different kinds of sequence. */
  private static Object firstOf(Object target, String method, Object... arguments) {
    try {
      return ((Seq<?>) MethodUtils.invokeMethod(target, method, arguments)).iterator().next();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(method, e);
    }
  }

  long counted(String name) {
    return counters().metricRegistry().getCounters().get(name).getCount()
        - countsBefore.getOrDefault(name, 0L);
  }

  List<SparkListenerTaskEnd> tasks() throws TimeoutException {
    context.sc().listenerBus().waitUntilEmpty();
    return tasks;
  }

  /** Leaves out tasks that began after the driver had dropped an output, and so fetched nothing. */
  List<FetchFailed> fetchFailures() throws TimeoutException {
    return tasks().stream()
        .map(SparkListenerTaskEnd::reason)
        .filter(FetchFailed.class::isInstance)
        .map(FetchFailed.class::cast)
        .filter(failure -> failure.bmAddress() != null)
        .toList();
  }

  /** Checks that no task has kept a buffer or a stream. */
  @Override
  public void close() {
    try (node;
        context) {
      await()
          .untilAsserted(
              () -> {
                assertThat(
                        NettyUtils.getSharedPooledByteBufAllocator(true, false)
                            .pinnedDirectMemory())
                    .isZero();
                assertThat(node.metric("Streams")).isZero();
              });
    }
  }
}
