package dev.bobbin.cli.internal;

import dev.bobbin.protocol.internal.DrainStatus;
import java.util.List;
import org.apache.hadoop.yarn.api.records.NodeState;

/** The drain of a host, as {@code bobbin drain --json} prints it. */
record HostDrain(String host, boolean drained, List<NodeManager> nodeManagers) {
  record NodeManager(
      String id, NodeState state, boolean drained, List<DrainStatus.Remainder> applications) {}
}
