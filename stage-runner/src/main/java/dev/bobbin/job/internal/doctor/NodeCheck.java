package dev.bobbin.job.internal.doctor;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Release;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.ServiceMetadata;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.rpc.Upload;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.DescribeNode;
import dev.bobbin.protocol.internal.wire.NodeDescription;
import dev.bobbin.protocol.internal.wire.PutBlock;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Status;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Uses a node's service as a job would, and says what stands in the way. */
record NodeCheck(RpcClient client, String serviceName) {
  private static final String UPGRADE =
      "Use one release for bobbin-aux-service.jar and for clients. docs/operations.md says how to upgrade.";

  Finding missing() {
    return new Finding(
        "The NodeManager has no aux service named '" + serviceName + "'.",
        "Copy bobbin-aux-service.jar to the node, add the lines of conf/yarn-site.xml and restart the NodeManager. If it is installed under another name, set "
            + Settings.SERVICE_NAME.key()
            + ".");
  }

  /** The metadata is what YARN gave out for the service when it started a container there. */
  List<Finding> of(String host, ByteBuffer metadata) {
    ServiceMetadata service;
    try {
      service = ServiceMetadata.decode(metadata);
    } catch (StatusException e) {
      return List.of(
          e.status() == Status.UNSUPPORTED_VERSION
              ? new Finding("Version mismatch: " + e.getMessage() + ".", UPGRADE)
              : new Finding(
                  "The aux service named '" + serviceName + "' is not Bobbin.",
                  "Set "
                      + YarnConfiguration.NM_AUX_SERVICE_FMT.formatted(serviceName)
                      + " as conf/yarn-site.xml does, and restart the NodeManager."));
    }
    Address node = new Address(host, service.port(), service.store());
    List<Finding> findings = new ArrayList<>();
    try {
      judge(
          client
              .call(node, Request.newBuilder().setDescribeNode(DescribeNode.getDefaultInstance()))
              .getNodeDescription(),
          findings);
      storeABlock(node);
    } catch (StatusException e) {
      findings.add(explain(e, node));
    } finally {
      client.disconnect(node);
    }
    return findings;
  }

  private static void judge(NodeDescription node, List<Finding> findings) {
    if (!node.getRelease().equals(Release.VERSION)) {
      findings.add(
          new Finding(
              "Version mismatch: the service is Bobbin %s, and this client %s. They can work together."
                  .formatted(node.getRelease(), Release.VERSION),
              UPGRADE));
    }
    if (!node.getRecovery()) {
      findings.add(
          new Finding(
              "Recovery is off, so a restart of the NodeManager loses its blocks and containers.",
              "Set "
                  + YarnConfiguration.NM_RECOVERY_ENABLED
                  + " and the two properties after it as conf/yarn-site.xml does, and restart the NodeManager."));
    } else if (!node.getSupervised()) {
      findings.add(
          new Finding(
              "Recovery is not supervised, so a clean stop of the NodeManager ends its applications.",
              "Set "
                  + YarnConfiguration.NM_RECOVERY_SUPERVISED
                  + " to true, and restart the NodeManager."));
    }
    for (String dir : node.getUnwellDirsList()) {
      findings.add(
          new Finding(
              "The local directory " + dir + " takes no blocks.",
              "Make it writable for the NodeManager, whose log gives the cause. It is used again within seconds."));
    }
  }

  private void storeABlock(Address node) {
    PutBlock.Builder put = PutBlock.newBuilder().setBlock(new BlockId.Partition(0, 0).name());
    try (Upload upload = client.upload(node, Request.newBuilder().setPutBlock(put))) {
      upload.write(0);
      upload.finish(1);
    }
  }

  private static Finding explain(StatusException failure, Address node) {
    String cause = String.valueOf(failure.getMessage()).replace(node.toString(), "the service");
    return switch (failure.status()) {
      case UNAVAILABLE, DEADLINE_EXCEEDED ->
          new Finding(
              "Port " + node.port() + " cannot be reached from within the cluster.",
              "Open it between all nodes, or choose another with "
                  + Settings.SERVICE_PORT.key()
                  + ". The service listens on "
                  + YarnConfiguration.NM_BIND_HOST
                  + ".");
      case UNSUPPORTED_VERSION -> new Finding("Version mismatch. " + cause + ".", UPGRADE);
      case UNAUTHENTICATED ->
          new Finding(
              cause,
              "Give the nodes and clients the same "
                  + Settings.TLS.key()
                  + ", and keys that they trust; see docs/security.md.");
      case NO_ROOM -> new Finding(cause, "Free space in " + YarnConfiguration.NM_LOCAL_DIRS + ".");
      default -> new Finding("A block could not be stored: " + cause, "See the NodeManager's log.");
    };
  }
}
