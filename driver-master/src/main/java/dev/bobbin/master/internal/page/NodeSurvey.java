package dev.bobbin.master.internal.page;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.DescribeNode;
import dev.bobbin.protocol.internal.wire.NodeDescription;
import dev.bobbin.protocol.internal.wire.Request;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Asks the nodes to describe themselves. One that is slow to answer is left out, and nothing is
 * held against it.
 */
final class NodeSurvey {
  static final Duration TIMEOUT = Duration.ofSeconds(1);

  private NodeSurvey() {}

  static Map<NodeId, NodeDescription> of(
      Collection<NodeId> nodes, RpcClient client, Duration timeout) {
    Request.Builder request =
        Request.newBuilder().setDescribeNode(DescribeNode.getDefaultInstance());
    Map<NodeId, NodeDescription> answers = new ConcurrentHashMap<>();
    CompletableFuture.allOf(
            nodes.stream()
                .map(
                    node ->
                        client
                            .send(node.address(), request)
                            .orTimeout(timeout.toMillis(), MILLISECONDS)
                            .thenAccept(answer -> answers.put(node, answer.getNodeDescription()))
                            .exceptionally(silent -> null))
                .toArray(CompletableFuture<?>[]::new))
        .join();
    return answers;
  }
}
