package dev.bobbin.master.internal;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.Location;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Decides who fetches a broadcast piece from whom, so that it spreads as a tree. One executor per
 * node fetches it, while the others there wait for the node's copy. Memory, which means the
 * driver's, serves one node at a time, and only while no node has the piece.
 */
final class PieceLeases {
  private static final int READERS_PER_NODE = 3;

  /** How long a lease lasts, which limits the wait behind an executor that has stalled. */
  static final Duration TERM = Duration.ofSeconds(10);

  private record Lease(Member holder, Location source, long granted) {}

  private final Map<BlockId, List<Lease>> leases = new HashMap<>();

  /** Returns the location that the requester should try first, or nothing if it must ask again. */
  Optional<Location> grant(BlockId piece, Member requester, List<Location> locations, long now) {
    List<Lease> current = leases.computeIfAbsent(piece, same -> new ArrayList<>());
    current.removeIf(
        lease -> lease.holder().equals(requester) || now - lease.granted() >= TERM.toNanos());
    if (current.stream().anyMatch(lease -> lease.holder().node().equals(requester.node()))) {
      return Optional.empty();
    }
    List<Location> disks = locations.stream().filter(Location.Disk.class::isInstance).toList();
    Map<Location, Long> readers = current.stream().collect(groupingBy(Lease::source, counting()));
    List<Location> candidates = disks.isEmpty() ? locations : disks;
    int maxReaders = disks.isEmpty() ? 1 : READERS_PER_NODE;
    Optional<Location> source =
        candidates.stream()
            .filter(location -> readers.getOrDefault(location, 0L) < maxReaders)
            .min(comparingLong(location -> readers.getOrDefault(location, 0L)));
    source.ifPresent(location -> current.add(new Lease(requester, location, now)));
    return source;
  }

  void end(BlockId piece, Member holder) {
    leases.computeIfPresent(
        piece,
        (same, current) -> {
          current.removeIf(lease -> lease.holder().equals(holder));
          return current.isEmpty() ? null : current;
        });
  }

  void endAll(Member holder) {
    List.copyOf(leases.keySet()).forEach(piece -> end(piece, holder));
  }

  void endAll(BlockGroup group) {
    leases.keySet().removeIf(group::contains);
  }
}
