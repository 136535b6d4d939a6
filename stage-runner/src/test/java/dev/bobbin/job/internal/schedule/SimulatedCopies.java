package dev.bobbin.job.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.block.BlockId;
import dev.bobbin.master.internal.CopyCall;
import dev.bobbin.master.internal.StoredOutput;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.CopyBlocks;
import dev.bobbin.protocol.internal.wire.CopyItem;
import dev.bobbin.protocol.internal.wire.CopyProgress;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The nodes' side of the master's copies. A call is carried out at any later time, even after the
 * master has given it up, and its answer arrives later still, or never.
 */
final class SimulatedCopies {
  private static final Duration NODE_TIMEOUT = Duration.ofSeconds(3);

  private record Upload(NodeId target, String name) {}

  /** What has arrived of a copy. An item has two bytes. */
  private record Arrived(BlockId block, Provenance value, long bytes) {}

  private final FaultyCluster cluster;
  private final Map<Upload, Arrived> uploads = new HashMap<>();
  private final Map<StoredOutput, Long> versions = new HashMap<>();

  /** How often each group has been removed, and that count when each upload was first sent. */
  private final Map<BlockGroup, Integer> removals = new HashMap<>();

  private final Map<String, Integer> removalsAtStart = new HashMap<>();

  SimulatedCopies(FaultyCluster cluster) {
    this.cluster = cluster;
  }

  void makeCalls() {
    for (CopyCall call : cluster.master.takeCopyCalls()) {
      for (CopyItem item : call.request.getCopyBlocks().getItemsList()) {
        removalsAtStart.putIfAbsent(item.getUpload(), removalsOf(item));
      }
      int fate = cluster.network.random.nextInt(10);
      if (fate < 2) {
        cluster.network.later(() -> fail(call, new StatusException(Status.UNAVAILABLE, "Cut off")));
      }
      if (fate > 0) {
        cluster.after(cluster.slowly(), () -> carryOut(call, fate >= 2));
      }
    }
  }

  private void carryOut(CopyCall call, boolean answers) {
    Runnable end;
    try {
      Response answer = serve(call.node, call.request);
      end = () -> answer(call, answer);
    } catch (StatusException e) {
      end = () -> fail(call, e);
    }
    if (answers) {
      cluster.after(cluster.slowly(), end);
    }
  }

  private void answer(CopyCall call, Response answer) {
    List<CopyItem> published = call.request.getPublishCopies().getItemsList();
    List<CopyItem> unlisted =
        published.stream().filter(item -> !isListed(call.node, item)).toList();
    cluster.master.copyCallAnswered(call, answer);
    for (CopyItem item : unlisted) {
      if (isListed(call.node, item)) {
        cluster.reached.add("copied by a node");
        assertThat(removalsOf(item))
            .as("a copy outlives no removal")
            .isEqualTo(removalsAtStart.get(item.getUpload()));
      } else if (!removalsAtStart.get(item.getUpload()).equals(removalsOf(item))) {
        cluster.reached.add("removed during a copy");
      }
    }
  }

  private void fail(CopyCall call, StatusException failure) {
    cluster.master.copyCallFailed(call, failure, NODE_TIMEOUT);
  }

  private boolean isListed(NodeId node, CopyItem item) {
    return cluster
        .master
        .locationsOf(BlockId.parse(item.getBlock()))
        .contains(new Location.Disk(node));
  }

  private Response serve(NodeId node, Request request) {
    if (!cluster.isUp(node)) {
      throw new StatusException(Status.UNAVAILABLE, node + " is down");
    }
    request.getPublishCopies().getItemsList().forEach(item -> publish(node, item));
    request.getDiscardCopies().getItemsList().forEach(item -> discard(node, item));
    return Response.newBuilder().setCopyProgress(send(node, request.getCopyBlocks())).build();
  }

  private CopyProgress.Builder send(NodeId source, CopyBlocks request) {
    NodeId target = NodeId.of(request.getTarget());
    CopyProgress.Builder progress = CopyProgress.newBuilder().setOffset(request.getOffset());
    for (CopyItem item : request.getItemsList()) {
      BlockId block = BlockId.parse(item.getBlock());
      Provenance value = cluster.read(source, block);
      Upload upload = new Upload(target, item.getUpload());
      progress.setVersion(item.getVersion());
      if (value == null) {
        return progress.setFailure(CopyProgress.Failure.ORIGINAL_LOST);
      } else if (!cluster.isUp(target)) {
        return progress.setFailure(CopyProgress.Failure.TARGET_UNAVAILABLE);
      } else if (progress.getOffset() > 0 && !uploads.containsKey(upload)) {
        return progress.setFailure(CopyProgress.Failure.TARGET_REFUSED);
      } else if (progress.getOffset() == 0 && cluster.network.random.nextInt(6) == 0) {
        uploads.put(upload, new Arrived(block, value, 1));
        return progress.setOffset(1);
      }
      uploads.put(upload, new Arrived(block, value, 2));
      progress.addSent(item.toBuilder().setLength(2)).clearOffset();
    }
    return progress;
  }

  private void publish(NodeId node, CopyItem item) {
    BlockId block = BlockId.parse(item.getBlock());
    Arrived arrived = uploads.remove(new Upload(node, item.getUpload()));
    if (arrived != null && cluster.read(node, block) == null) {
      assertThat(arrived.bytes()).as("only a whole copy is published").isEqualTo(2);
      assertThat(removalsOf(item))
          .as("a copy brings no removed block back")
          .isEqualTo(removalsAtStart.get(item.getUpload()));
      cluster.store(node, block, arrived.value());
      if (block instanceof BlockId.ShuffleData output) {
        versions.put(new StoredOutput(node, output), item.getVersion());
      }
    }
    if (block instanceof BlockId.ShuffleData
        ? !isOwn(node, item)
        : cluster.read(node, block) == null) {
      throw StatusException.notFound("Nothing to publish");
    }
  }

  private void discard(NodeId node, CopyItem item) {
    uploads.remove(new Upload(node, item.getUpload()));
    if (isOwn(node, item) && BlockId.parse(item.getBlock()) instanceof BlockId.ShuffleData output) {
      assertThat(isListed(node, item)).as("a copy that counts is never discarded").isFalse();
      cluster.discard(new StoredOutput(node, output));
    }
  }

  private boolean isOwn(NodeId node, CopyItem item) {
    return BlockId.parse(item.getBlock()) instanceof BlockId.ShuffleData output
        && cluster.read(node, output) != null
        && Long.valueOf(item.getVersion()).equals(versions.get(new StoredOutput(node, output)));
  }

  private int removalsOf(CopyItem item) {
    return removals.getOrDefault(BlockGroup.of(BlockId.parse(item.getBlock())).orElseThrow(), 0);
  }

  /** A node that misses a removal is lost, and is emptied before it is used again. */
  void remove(BlockGroup group) {
    removals.merge(group, 1, Integer::sum);
    uploads.values().removeIf(arrived -> group.contains(arrived.block()));
  }

  /** Notes that an executor has stored a block itself, which no discard of a copy then touches. */
  void disown(NodeId node, BlockId block) {
    if (block instanceof BlockId.ShuffleData output) {
      versions.remove(new StoredOutput(node, output));
    }
  }

  void empty(NodeId node) {
    uploads.keySet().removeIf(upload -> upload.target().equals(node));
  }

  boolean hasUnpublished() {
    return uploads.keySet().stream()
        .anyMatch(
            upload -> cluster.isUp(upload.target()) && !cluster.master.isLost(upload.target()));
  }
}
