package dev.bobbin.executor.internal.cluster;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.rpc.Upload;
import dev.bobbin.protocol.internal.wire.CommitMapOutput;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.protocol.internal.wire.GetBlock;
import dev.bobbin.protocol.internal.wire.MeasureShuffle;
import dev.bobbin.protocol.internal.wire.PutBlock;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The calls that a container makes to the nodes' services. */
public final class NodeClient {
  private static final Logger LOG = LoggerFactory.getLogger(NodeClient.class);

  private final RpcClient client;
  private final Address ownNode;

  public NodeClient(RpcClient client, Address ownNode) {
    this.client = client;
    this.ownNode = ownNode;
  }

  public Address ownNode() {
    return ownNode;
  }

  public Upload putBytes(BlockId block) {
    return client.upload(
        ownNode, Request.newBuilder().setPutBlock(PutBlock.newBuilder().setBlock(block.name())));
  }

  /** Starts to send a block to another node or, since they answer alike, to an executor. */
  public Upload putReplica(Address target, BlockId block, StorageLevel level) {
    return client.upload(
        target,
        Request.newBuilder()
            .setPutBlock(PutBlock.newBuilder().setBlock(block.name()).setLevel(level.name())));
  }

  /** Starts to read a block from a node or, since they answer alike, from an executor. */
  public Download getBytes(Address holder, BlockId block, int window) {
    return client.download(
        holder,
        Request.newBuilder().setGetBlock(GetBlock.newBuilder().setBlock(block.name())),
        window);
  }

  /** Returns the length of the output. */
  public long commit(BlockId.ShuffleData output, int partitions, List<BlockId> spills) {
    CommitMapOutput.Builder commit =
        CommitMapOutput.newBuilder()
            .setShuffle(output.shuffle())
            .setMap(output.map())
            .setAttempt(output.attempt())
            .setPartitions(partitions)
            .addAllSpills(names(spills));
    return client
        .call(ownNode, Request.newBuilder().setCommitMapOutput(commit))
        .getBlockStored()
        .getLength();
  }

  public Download fetch(Address node, FetchShuffle request, int window) {
    return client.download(node, Request.newBuilder().setFetchShuffle(request), window);
  }

  public CompletableFuture<Response> measure(Address node, MeasureShuffle.Builder request) {
    return client.send(node, Request.newBuilder().setMeasureShuffle(request));
  }

  public Response await(CompletableFuture<Response> answer, Address node) {
    return client.await(answer, node);
  }

  /** Removes blocks that nobody wants. If that fails, they go when the application ends. */
  public void discard(Address node, List<? extends BlockId> blocks) {
    try {
      client.call(
          node,
          Request.newBuilder()
              .setRemoveBlocks(RemoveBlocks.newBuilder().addAllBlocks(names(blocks))));
    } catch (StatusException e) {
      LOG.warn("Cannot remove {} blocks from {}: {}", blocks.size(), node, e.getMessage());
    }
  }

  private static List<String> names(List<? extends BlockId> blocks) {
    return blocks.stream().map(BlockId::name).toList();
  }
}
