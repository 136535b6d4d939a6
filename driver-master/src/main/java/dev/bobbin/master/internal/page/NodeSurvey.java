package dev.bobbin.master.internal.page;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.bobbin.protocol.internal.Address;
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
 * Asks the nodes what the application has on their disks. One that is slow to answer is left out,
 * and nothing is held against it.
 */
final class NodeSurvey {
  private static final Duration PATIENCE = Duration.ofSeconds(1);

  private NodeSurvey() {}

  static Map<Address, NodeDescription> of(Collection<Address> nodes, RpcClient client) {
    Request.Builder request =
        Request.newBuilder().setDescribeNode(DescribeNode.getDefaultInstance());
    Map<Address, NodeDescription> answers = new ConcurrentHashMap<>();
    CompletableFuture.allOf(
            nodes.stream()
                .map(
                    node ->
                        client
                            .send(node, request)
                            .orTimeout(PATIENCE.toMillis(), MILLISECONDS)
                            .thenAccept(answer -> answers.put(node, answer.getNodeDescription()))
                            .exceptionally(silent -> null))
                .toArray(CompletableFuture<?>[]::new))
        .join();
    return answers;
  }
}
