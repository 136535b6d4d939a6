package dev.bobbin.benchmarks.spark;

import dev.bobbin.benchmarks.work.Commands;
import java.util.List;
import java.util.Map;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/** Spark's external shuffle server, without authentication. */
final class SparkServer {
  private SparkServer() {}

  public static void main(String[] args) {
    Commands.serve(
        (start, arguments) -> {
          Map<String, String> settings =
              Map.of("spark.shuffle.service.verifyBlockPathsAtRead", arguments.get(1));
          TransportConf conf = new TransportConf("shuffle", new MapConfigProvider(settings));
          ExternalBlockHandler handler =
              new ExternalBlockHandler(conf, null, new String[] {arguments.get(0)}, false);
          TransportContext context = new TransportContext(conf, handler, true);
          return new long[] {context.createServer("127.0.0.1", 0, List.of()).getPort()};
        });
  }
}
