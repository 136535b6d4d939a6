package dev.bobbin.service.internal.runtime;

import dev.bobbin.protocol.internal.rpc.ServerLimits;
import dev.bobbin.service.internal.storage.disk.DiskLimits;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * What the runtime takes from the NodeManager's configuration.
 *
 * @param recovery null if recovery is off
 * @param address of the server's first port
 */
public record NodeSettings(
    Configuration conf,
    List<Path> localDirs,
    @Nullable Path recovery,
    InetSocketAddress address,
    ServerLimits serverLimits,
    DiskLimits diskLimits,
    long mergeBytesPerSecond) {}
