package dev.bobbin.service.internal.runtime;

import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * A name under which the NodeManager lists the service.
 *
 * @param service what it stands in for, by that service's usual name
 * @param conf with that name's class loader, and its properties from a manifest
 * @param recovery YARN's folder for that name, or null if recovery is off
 */
public record ServiceName(String service, Configuration conf, @Nullable Path recovery) {}
