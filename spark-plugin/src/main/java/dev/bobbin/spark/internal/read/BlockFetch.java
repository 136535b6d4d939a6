package dev.bobbin.spark.internal.read;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.bobbin.spark.internal.Connections;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.OneForOneBlockFetcher;
import org.apache.spark.network.util.TransportConf;
import org.jspecify.annotations.Nullable;

/**
 * One exchange of Spark's own request, which any service and any executor answers. It ends at the
 * first failure, with the blocks that have arrived until then.
 */
final class BlockFetch implements BlockFetchingListener, DownloadFileManager {
  private final ReadContext read;
  private final Request request;
  private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();

  /** The ranges that have yet to arrive, by Spark's name. It is empty once the exchange is over. */
  @GuardedBy("this")
  private final Map<String, Range> missing = new LinkedHashMap<>();

  @GuardedBy("this")
  private final List<Bundle> delivered = new ArrayList<>();

  @GuardedBy("this")
  private @Nullable DownloadFile download;

  BlockFetch(ReadContext read, Request request) {
    this.read = read;
    this.request = request;
  }

  CompletableFuture<Outcome> start(Connections connections, TransportClient connection) {
    // A request has only batches, one for each map, or only single blocks.
    boolean batches = request.ranges().stream().anyMatch(Range::isBatch);
    String[] names;
    synchronized (this) {
      request
          .ranges()
          .forEach(range -> missing.put(range.id(read.shuffle(), batches).name(), range));
      names = missing.keySet().toArray(String[]::new);
    }
    new OneForOneBlockFetcher(
            connection,
            connections.application(),
            request.ranges().get(0).writer().executorId(),
            names,
            this,
            connections.settings(),
            request.kind() == Request.Kind.DOWNLOAD ? this : null)
        .start();
    return outcome;
  }

  @Override
  public synchronized void onBlockFetchSuccess(String name, ManagedBuffer bytes) {
    try {
      Range range = missing.get(name);
      if (range != null) {
        delivered.add(Bundle.of(range, bytes.retain(), download));
        missing.remove(name);
        if (missing.isEmpty()) {
          outcome.complete(new Outcome(request, delivered, List.of(), null));
        }
      }
    } catch (RuntimeException | Error e) {
      // Spark has already removed this callback, so nothing else would end the task's wait.
      onBlockFetchFailure(name, e);
    }
  }

  @Override
  public synchronized void onBlockFetchFailure(String name, Throwable cause) {
    Range failed = missing.remove(name);
    if (failed != null) {
      List<Range> rest = new ArrayList<>(List.of(failed));
      rest.addAll(missing.values());
      missing.clear();
      if (download != null) {
        download.delete();
      }
      outcome.complete(new Outcome(request, delivered, rest, cause));
    }
  }

  /** Returns a plain file: the bytes are already encrypted if the job asks for that. */
  @Override
  public synchronized DownloadFile createTempFile(TransportConf settings) {
    download =
        new Download(
            read.env().blockManager().diskBlockManager().createTempLocalBlock()._2(), settings);
    return download;
  }

  /** Returns true, since the file is deleted with its bundle. */
  @Override
  public boolean registerTempFileToClean(DownloadFile file) {
    return true;
  }
}
