package dev.bobbin.sparktests;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.client.ChunkReceivedCallback;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.sasl.SecretKeyHolder;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.ExternalBlockStoreClient;
import org.apache.spark.network.shuffle.SimpleDownloadFile;
import org.apache.spark.network.shuffle.protocol.BlockTransferMessage;
import org.apache.spark.network.shuffle.protocol.ExecutorShuffleInfo;
import org.apache.spark.network.shuffle.protocol.OpenBlocks;
import org.apache.spark.network.shuffle.protocol.StreamHandle;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/**
 * Spark's own client, made to wait for its answers. Unless its settings say so, it tries nothing
 * twice.
 */
final class Client implements AutoCloseable {
  static final long TIMEOUT_SECONDS = 60;

  final Stock stock;
  final int port;
  final String application;

  /** Spark's client, with access to its connection. */
  static final class Stock extends ExternalBlockStoreClient {
    Stock(TransportConf conf, SecretKeyHolder secret, boolean authenticates) {
      super(conf, secret, authenticates, SECONDS.toMillis(TIMEOUT_SECONDS));
    }

    TransportClient connection(int port) throws IOException, InterruptedException {
      return clientFactory.createClient(LOOPBACK, port);
    }
  }

  Client(int port, Map<String, String> settings, String application, String secret) {
    this.port = port;
    this.application = application;
    Map<String, String> all =
        new HashMap<>(
            Map.of("spark.shuffle.io.maxRetries", "0", "spark.shuffle.io.retryWait", "1s"));
    all.putAll(settings);
    stock =
        new Stock(
            new TransportConf("shuffle", new MapConfigProvider(all)),
            holderOf(secret),
            settings.containsKey("spark.authenticate"));
    stock.init(application);
  }

  static SecretKeyHolder holderOf(String secret) {
    return new SecretKeyHolder() {
      @Override
      public String getSaslUser(String application) {
        return "sparkSaslUser";
      }

      @Override
      public String getSecretKey(String application) {
        return secret;
      }
    };
  }

  void register(ExecutorFiles executor) throws IOException, InterruptedException {
    stock.registerWithShuffleServer(
        LOOPBACK,
        port,
        executor.id(),
        new ExecutorShuffleInfo(
            executor.dirs().toArray(String[]::new),
            ExecutorFiles.SUBFOLDERS,
            "org.apache.spark.shuffle.sort.SortShuffleManager"));
  }

  List<byte[]> fetch(ExecutorFiles executor, String... blocks) {
    return fetch(executor, null, blocks);
  }

  List<byte[]> fetchThroughDisk(ExecutorFiles executor, Path folder, String... blocks) {
    DownloadFileManager files =
        new DownloadFileManager() {
          @Override
          public DownloadFile createTempFile(TransportConf conf) {
            return new SimpleDownloadFile(
                folder.resolve(UUID.randomUUID().toString()).toFile(), conf);
          }

          @Override
          public boolean registerTempFileToClean(DownloadFile file) {
            return true;
          }
        };
    return fetch(executor, files, blocks);
  }

  private List<byte[]> fetch(ExecutorFiles executor, DownloadFileManager files, String[] blocks) {
    Map<String, CompletableFuture<byte[]>> results = new LinkedHashMap<>();
    Arrays.stream(blocks).forEach(block -> results.put(block, new CompletableFuture<>()));
    stock.fetchBlocks(
        LOOPBACK,
        port,
        executor.id(),
        blocks,
        new BlockFetchingListener() {
          @Override
          public void onBlockFetchSuccess(String block, ManagedBuffer bytes) {
            completeWith(results.get(block), bytes);
          }

          @Override
          public void onBlockFetchFailure(String block, Throwable failure) {
            results.get(block).completeExceptionally(failure);
          }
        },
        files);
    return results.values().stream().map(Client::resultOf).toList();
  }

  private static void completeWith(CompletableFuture<byte[]> result, ManagedBuffer bytes) {
    try (InputStream in = bytes.createInputStream()) {
      result.complete(in.readAllBytes());
    } catch (IOException e) {
      result.completeExceptionally(e);
    }
  }

  /** Opens a stream, and asks for none of its blocks. */
  long open(ExecutorFiles executor, String... blocks) throws IOException, InterruptedException {
    return resultOf(startToOpen(executor, blocks));
  }

  CompletableFuture<Long> startToOpen(ExecutorFiles executor, String... blocks)
      throws IOException, InterruptedException {
    CompletableFuture<Long> stream = new CompletableFuture<>();
    stock
        .connection(port)
        .sendRpc(
            new OpenBlocks(application, executor.id(), blocks).toByteBuffer(),
            new RpcResponseCallback() {
              @Override
              public void onSuccess(ByteBuffer answer) {
                stream.complete(
                    ((StreamHandle) BlockTransferMessage.Decoder.fromByteBuffer(answer)).streamId);
              }

              @Override
              public void onFailure(Throwable failure) {
                stream.completeExceptionally(failure);
              }
            });
    return stream;
  }

  byte[] chunk(long stream, int chunk) throws IOException, InterruptedException {
    CompletableFuture<byte[]> result = new CompletableFuture<>();
    stock
        .connection(port)
        .fetchChunk(
            stream,
            chunk,
            new ChunkReceivedCallback() {
              @Override
              public void onSuccess(int index, ManagedBuffer bytes) {
                completeWith(result, bytes);
              }

              @Override
              public void onFailure(int index, Throwable failure) {
                result.completeExceptionally(failure);
              }
            });
    return resultOf(result);
  }

  ByteBuffer rpc(ByteBuffer request) throws IOException, InterruptedException {
    return stock.connection(port).sendRpcSync(request, SECONDS.toMillis(TIMEOUT_SECONDS));
  }

  int remove(ExecutorFiles executor, String... names) throws Exception {
    return stock.removeBlocks(LOOPBACK, port, executor.id(), names).get(TIMEOUT_SECONDS, SECONDS);
  }

  Map<String, String[]> localDirs(String... executors) {
    CompletableFuture<Map<String, String[]>> dirs = new CompletableFuture<>();
    stock.getHostLocalDirs(LOOPBACK, port, executors, dirs);
    return resultOf(dirs);
  }

  static <T> T resultOf(CompletableFuture<T> result) {
    return result.orTimeout(TIMEOUT_SECONDS, SECONDS).join();
  }

  @Override
  public void close() {
    stock.close();
  }
}
