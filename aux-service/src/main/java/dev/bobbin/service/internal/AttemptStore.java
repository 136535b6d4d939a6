package dev.bobbin.service.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.auth.FencedContainers;
import dev.bobbin.protocol.internal.wire.GroupKind;
import dev.bobbin.service.internal.disk.DiskStore;
import dev.bobbin.service.internal.disk.NodeStorage;
import dev.bobbin.service.internal.shuffle.Merger;
import dev.bobbin.service.internal.shuffle.ShuffleStore;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** All that one application attempt has on this node. Opening and destroying it never block. */
final class AttemptStore {
  final DiskStore blocks;
  final ShuffleStore shuffles;
  final FencedContainers fenced;
  private final DiskStore merged;
  private final NodeStorage storage;

  AttemptStore(NodeStorage storage, Merger merger, String application, int attempt) {
    this.storage = storage;
    blocks = storage.open(application, attempt);
    fenced = blocks.fencedContainers();
    merged = storage.openWithin(blocks, "merged");
    shuffles = new ShuffleStore(blocks, merged, merger);
  }

  void remove(BlockId block, String container) throws IOException {
    if (block instanceof BlockId.ShuffleData output) {
      shuffles.forget(output);
    }
    blocks.remove(block, container);
  }

  void remove(BlockGroup group) throws IOException {
    if (group.kind() == GroupKind.SHUFFLE) {
      shuffles.forget(group.id());
    }
    blocks.remove(group);
  }

  List<BlockGroup> groups() {
    return Stream.concat(blocks.groups().stream(), merged.groups().stream()).distinct().toList();
  }

  void removeTemporaries(String container) throws IOException {
    shuffles.load();
    blocks.removeTemporaries(container);
  }

  void destroy() {
    shuffles.close();
    storage.destroy(merged);
    storage.destroy(blocks);
  }
}
