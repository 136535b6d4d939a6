package dev.bobbin.master.internal;

import static java.util.Objects.requireNonNull;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.StatusException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The locations and sizes of cached and broadcast blocks, indexed by group and by location. */
final class BlockTable {
  private final Map<BlockGroup, Map<BlockId, Set<Location>>> locationsByGroup = new HashMap<>();
  private final Map<Location, Map<BlockId, Long>> sizesByLocation = new HashMap<>();

  private final Map<BlockGroup, Map<Location, Share>> sharesByGroup = new HashMap<>();

  /** The running total of one group at one location, so that the page need not walk the blocks. */
  record Share(int blocks, long bytes) {}

  void add(BlockId block, Location location, long size) {
    locationsByGroup
        .computeIfAbsent(groupOf(block), group -> new HashMap<>())
        .computeIfAbsent(block, same -> new LinkedHashSet<>(2))
        .add(location);
    Long before =
        sizesByLocation.computeIfAbsent(location, same -> new HashMap<>()).put(block, size);
    adjust(block, location, before == null ? new Share(1, size) : new Share(0, size - before));
  }

  private void adjust(BlockId block, Location location, Share change) {
    Map<Location, Share> shares =
        sharesByGroup.computeIfAbsent(groupOf(block), group -> new HashMap<>());
    Share before = shares.getOrDefault(location, new Share(0, 0));
    Share after = new Share(before.blocks() + change.blocks(), before.bytes() + change.bytes());
    shares.compute(location, (same, old) -> after.blocks() == 0 ? null : after);
    if (shares.isEmpty()) {
      sharesByGroup.remove(groupOf(block));
    }
  }

  void remove(BlockId block, Location location) {
    Long size = sizesAt(location).get(block);
    if (size == null) {
      return;
    }
    adjust(block, location, new Share(-1, -size));
    Map<BlockId, Set<Location>> blocks = requireNonNull(locationsByGroup.get(groupOf(block)));
    blocks.computeIfPresent(
        block, (same, copies) -> copies.remove(location) && copies.isEmpty() ? null : copies);
    if (blocks.isEmpty()) {
      locationsByGroup.remove(groupOf(block));
    }
    sizesByLocation.computeIfPresent(
        location, (same, sizes) -> sizes.remove(block) != null && sizes.isEmpty() ? null : sizes);
  }

  void removeAll(Location location) {
    List.copyOf(sizesAt(location).keySet()).forEach(block -> remove(block, location));
  }

  void removeAll(BlockGroup group) {
    for (BlockId block : blocksOf(group)) {
      locationsOf(block).forEach(location -> remove(block, location));
    }
  }

  Set<BlockGroup> groups() {
    return locationsByGroup.keySet();
  }

  Map<Location, Share> sharesOf(BlockGroup group) {
    return sharesByGroup.getOrDefault(group, Map.of());
  }

  int countOf(BlockGroup group) {
    return locationsByGroup.getOrDefault(group, Map.of()).size();
  }

  List<BlockId> blocksOf(BlockGroup group) {
    return List.copyOf(locationsByGroup.getOrDefault(group, Map.of()).keySet());
  }

  List<Location> locationsOf(BlockId block) {
    return List.copyOf(
        locationsByGroup.getOrDefault(groupOf(block), Map.of()).getOrDefault(block, Set.of()));
  }

  Map<BlockId, Long> sizesAt(Location location) {
    return sizesByLocation.getOrDefault(location, Map.of());
  }

  static BlockGroup groupOf(BlockId block) {
    return BlockGroup.of(block)
        .orElseThrow(() -> StatusException.invalid("The master does not track " + block.name()));
  }
}
