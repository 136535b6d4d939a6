package dev.bobbin.spark.internal.copy;

import dev.bobbin.spark.internal.Node;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.CommonConfigurationKeysPublic;
import org.apache.hadoop.net.DNSToSwitchMapping;
import org.apache.hadoop.net.NetworkTopology;
import org.apache.hadoop.net.ScriptBasedMapping;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Orders the nodes that could take a copy: in turn, and those on another rack first. */
final class Targets {
  private static final Logger LOG = LoggerFactory.getLogger(Targets.class);

  private final SparkConf conf;
  private final Map<String, String> racks = new ConcurrentHashMap<>();

  /** It starts anywhere, or all executors would pick the same node first. */
  private final AtomicInteger turn = new AtomicInteger(ThreadLocalRandom.current().nextInt());

  private @Nullable DNSToSwitchMapping mapping;

  Targets(SparkConf conf) {
    this.conf = conf;
  }

  List<Node> inOrder(Node origin, Collection<Node> candidates) {
    List<Node> elsewhere = new ArrayList<>();
    List<Node> sameRack = new ArrayList<>();
    String own = rackOf(origin);
    for (Node node : candidates) {
      if (!node.equals(origin)) {
        (rackOf(node).equals(own) ? sameRack : elsewhere).add(node);
      }
    }
    int distance = turn.incrementAndGet();
    Collections.rotate(elsewhere, distance);
    Collections.rotate(sameRack, distance);
    elsewhere.addAll(sameRack);
    return elsewhere;
  }

  private String rackOf(Node node) {
    return racks.computeIfAbsent(node.host(), this::resolve);
  }

  /** Uses Hadoop's mapping. Racks only guide placement, so a job goes on without them. */
  private synchronized String resolve(String host) {
    try {
      if (mapping == null) {
        Configuration hadoop = SparkHadoopUtil.get().newConfiguration(conf);
        String key = CommonConfigurationKeysPublic.NET_TOPOLOGY_NODE_SWITCH_MAPPING_IMPL_KEY;
        mapping =
            ReflectionUtils.newInstance(
                hadoop.getClass(key, ScriptBasedMapping.class, DNSToSwitchMapping.class), hadoop);
      }
      List<String> found = mapping.resolve(List.of(host));
      return found == null || found.isEmpty() ? NetworkTopology.DEFAULT_RACK : found.get(0);
    } catch (RuntimeException | LinkageError e) {
      LOG.warn("The rack of {} is not known: {}", host, e.toString());
      return NetworkTopology.DEFAULT_RACK;
    }
  }
}
