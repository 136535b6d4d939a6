package dev.bobbin.service.internal;

import dev.bobbin.protocol.internal.settings.Settings;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** What the service takes from the NodeManager's configuration. */
public record ServiceSettings(
    List<Path> localDirs,
    InetSocketAddress address,
    int diskThreads,
    int connections,
    int openFiles,
    long indexCacheBytes,
    long maxBlockBytes,
    long mergeBytesPerSecond) {

  public static ServiceSettings read(Configuration conf) {
    // YARN's own path handler is null for a service on a class path of its own.
    List<Path> localDirs =
        Arrays.stream(conf.getTrimmedStrings(YarnConfiguration.NM_LOCAL_DIRS))
            .map(dir -> Path.of(new org.apache.hadoop.fs.Path(dir).toUri().getPath()))
            .toList();
    if (localDirs.isEmpty()) {
      throw new IllegalArgumentException(YarnConfiguration.NM_LOCAL_DIRS + " names no folder");
    }
    InetSocketAddress nodeManager =
        conf.getSocketAddr(
            YarnConfiguration.NM_BIND_HOST,
            YarnConfiguration.NM_ADDRESS,
            YarnConfiguration.DEFAULT_NM_ADDRESS,
            YarnConfiguration.DEFAULT_NM_PORT);
    return new ServiceSettings(
        localDirs,
        new InetSocketAddress(nodeManager.getAddress(), Settings.SERVICE_PORT.get(conf)),
        Settings.SERVICE_DISK_THREADS.get(conf),
        Settings.SERVICE_CONNECTIONS.get(conf),
        Settings.SERVICE_OPEN_FILES.get(conf),
        Settings.SERVICE_INDEX_CACHE.get(conf),
        Settings.SERVICE_MAX_BLOCK.get(conf),
        Settings.SERVICE_MERGE_RATE.get(conf));
  }
}
