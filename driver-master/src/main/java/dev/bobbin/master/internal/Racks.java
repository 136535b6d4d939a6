package dev.bobbin.master.internal;

import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.net.DNSToSwitchMapping;
import org.apache.hadoop.net.NetworkTopology;
import org.apache.hadoop.net.ScriptBasedMapping;
import org.apache.hadoop.util.ReflectionUtils;

/** The cluster's topology, from the mapping that Hadoop is configured with. */
final class Racks {
  private final DNSToSwitchMapping mapping;

  Racks(Configuration conf) {
    mapping =
        ReflectionUtils.newInstance(
            conf.getClass(
                CommonConfigurationKeysPublic.NET_TOPOLOGY_NODE_SWITCH_MAPPING_IMPL_KEY,
                ScriptBasedMapping.class,
                DNSToSwitchMapping.class),
            conf);
  }

  /**
   * It may run the operator's script. A host that the script fails on is in the default rack, as it
   * is for YARN.
   */
  String of(String host) {
    List<String> racks = mapping.resolve(List.of(host));
    return racks == null || racks.isEmpty() ? NetworkTopology.DEFAULT_RACK : racks.get(0);
  }
}
