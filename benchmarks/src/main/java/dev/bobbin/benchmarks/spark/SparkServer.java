package dev.bobbin.benchmarks.spark;

import dev.bobbin.benchmarks.work.Commands;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.package$;

/** Spark's external shuffle server, without authentication. */
final class SparkServer {
  private SparkServer() {}

  public static void main(String[] args) {
    Commands.serve(
        (start, arguments) -> {
          Map<String, String> settings =
              Map.of("spark.shuffle.service.verifyBlockPathsAtRead", arguments.get(1));
          TransportConf conf = new TransportConf("shuffle", new MapConfigProvider(settings));
          ExternalBlockHandler handler = newHandler(conf, arguments.get(0));
          TransportContext context = new TransportContext(conf, handler, true);
          return new long[] {context.createServer("127.0.0.1", 0, List.of()).getPort()};
        });
  }

  /** Only Spark 4.3 is told which folders it may serve. */
  private static ExternalBlockHandler newHandler(TransportConf conf, String localDir)
      throws IOException {
    return package$.MODULE$.SPARK_VERSION().startsWith("3.")
        ? new ExternalBlockHandler(conf, null)
        : new ExternalBlockHandler(conf, null, new String[] {localDir}, false);
  }
}
