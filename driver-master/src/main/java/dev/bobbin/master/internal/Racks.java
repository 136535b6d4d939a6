package dev.bobbin.master.internal;

import java.util.List;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.net.DNSToSwitchMapping;
import org.apache.hadoop.net.NetworkTopology;
import org.apache.hadoop.net.ScriptBasedMapping;
import org.apache.hadoop.util.ReflectionUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The cluster's topology, from the mapping that Hadoop is configured with. */
public final class Racks {
  private static final Logger LOG = LoggerFactory.getLogger(Racks.class);
  private static final String MAPPING_KEY =
      CommonConfigurationKeysPublic.NET_TOPOLOGY_NODE_SWITCH_MAPPING_IMPL_KEY;

  private final DNSToSwitchMapping mapping;

  Racks(Configuration conf) {
    mapping = mappingOf(withLoadableMapping(conf, LOG::warn));
  }

  /**
   * Returns a copy of a configuration, with Hadoop's default mapping in place of one that cannot be
   * loaded. Racks only guide placement, so a job is better off without them than failing.
   */
  public static Configuration withLoadableMapping(Configuration conf, Consumer<String> warning) {
    Configuration copy = new Configuration(conf);
    try {
      mappingOf(conf);
    } catch (RuntimeException | LinkageError e) {
      warning.accept(
          "Racks are not known: %s cannot be loaded (%s). Add its JAR to HADOOP_CLASSPATH."
              .formatted(conf.get(MAPPING_KEY), e.getMessage()));
      copy.setClass(MAPPING_KEY, ScriptBasedMapping.class, DNSToSwitchMapping.class);
    }
    return copy;
  }

  private static DNSToSwitchMapping mappingOf(Configuration conf) {
    return ReflectionUtils.newInstance(
        conf.getClass(MAPPING_KEY, ScriptBasedMapping.class, DNSToSwitchMapping.class), conf);
  }

  /**
   * Returns a host's rack, which may run the operator's script. If that fails, the host is in the
   * default rack, as it is for YARN.
   */
  String of(String host) {
    List<String> racks = mapping.resolve(List.of(host));
    return racks == null || racks.isEmpty() ? NetworkTopology.DEFAULT_RACK : racks.get(0);
  }
}
