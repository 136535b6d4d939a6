package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.StatusException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Which place holds which block at what size, indexed both ways. */
final class BlockTable {
  private final Map<BlockGroup, Map<BlockId, Set<Location>>> placesByGroup = new HashMap<>();
  private final Map<Location, Map<BlockId, Long>> sizesByPlace = new HashMap<>();

  private final Map<BlockGroup, Map<Location, Share>> sharesByGroup = new HashMap<>();

  /** What one place has of one group. */
  record Share(int blocks, long bytes) {}

  void add(BlockId block, Location place, long size) {
    placesByGroup
        .computeIfAbsent(groupOf(block), group -> new HashMap<>())
        .computeIfAbsent(block, same -> new LinkedHashSet<>(2))
        .add(place);
    Long before = sizesByPlace.computeIfAbsent(place, same -> new HashMap<>()).put(block, size);
    adjust(block, place, before == null ? new Share(1, size) : new Share(0, size - before));
  }

  private void adjust(BlockId block, Location place, Share change) {
    Map<Location, Share> shares =
        sharesByGroup.computeIfAbsent(groupOf(block), group -> new HashMap<>());
    shares.merge(
        place,
        change,
        (share, same) ->
            share.blocks() + change.blocks() == 0
                ? null
                : new Share(share.blocks() + change.blocks(), share.bytes() + change.bytes()));
    if (shares.isEmpty()) {
      sharesByGroup.remove(groupOf(block));
    }
  }

  void remove(BlockId block, Location place) {
    Long size = sizesAt(place).get(block);
    if (size != null) {
      adjust(block, place, new Share(-1, -size));
    }
    placesByGroup.computeIfPresent(
        groupOf(block),
        (group, blocks) -> {
          blocks.computeIfPresent(
              block, (same, places) -> places.remove(place) && places.isEmpty() ? null : places);
          return blocks.isEmpty() ? null : blocks;
        });
    sizesByPlace.computeIfPresent(
        place, (same, sizes) -> sizes.remove(block) != null && sizes.isEmpty() ? null : sizes);
  }

  void removeAll(Location place) {
    List.copyOf(sizesAt(place).keySet()).forEach(block -> remove(block, place));
  }

  void removeAll(BlockGroup group) {
    for (BlockId block : blocksOf(group)) {
      locationsOf(block).forEach(place -> remove(block, place));
    }
  }

  Set<BlockGroup> groups() {
    return placesByGroup.keySet();
  }

  Map<Location, Share> sharesOf(BlockGroup group) {
    return sharesByGroup.getOrDefault(group, Map.of());
  }

  int countOf(BlockGroup group) {
    return placesByGroup.getOrDefault(group, Map.of()).size();
  }

  List<BlockId> blocksOf(BlockGroup group) {
    return List.copyOf(placesByGroup.getOrDefault(group, Map.of()).keySet());
  }

  List<Location> locationsOf(BlockId block) {
    return List.copyOf(
        placesByGroup.getOrDefault(groupOf(block), Map.of()).getOrDefault(block, Set.of()));
  }

  Map<BlockId, Long> sizesAt(Location place) {
    return sizesByPlace.getOrDefault(place, Map.of());
  }

  static BlockGroup groupOf(BlockId block) {
    return BlockGroup.of(block)
        .orElseThrow(() -> StatusException.invalid("The master does not track " + block.name()));
  }
}
