package dev.bobbin.master.internal.page;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.executor.internal.cluster.NodeClient;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.NodeDescription;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Asks nodes to describe themselves. One that is slow is left out, but not declared lost. */
final class NodeSurvey {
  static final Duration TIMEOUT = Duration.ofSeconds(1);

  private NodeSurvey() {}

  static Map<NodeId, NodeDescription> of(
      Collection<NodeId> nodes, RpcClient client, Duration timeout) {
    Map<NodeId, NodeDescription> answers = new ConcurrentHashMap<>();
    List<CompletableFuture<?>> calls = new ArrayList<>();
    for (NodeId node : nodes) {
      calls.add(
          client
              .send(node.address(), NodeClient.describeRequest())
              .orTimeout(timeout.toMillis(), MILLISECONDS)
              .thenAccept(answer -> answers.put(node, answer.getNodeDescription()))
              .exceptionally(noAnswer -> null));
    }
    calls.forEach(CompletableFuture::join);
    return answers;
  }
}
