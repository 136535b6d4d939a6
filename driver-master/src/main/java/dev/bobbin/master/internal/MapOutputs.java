package dev.bobbin.master.internal;

import static java.util.function.Predicate.not;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.EncodedLocations;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjLongConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The committed output of each map of one shuffle: its attempt, its size and the nodes that have a
 * copy. Its size does not depend on the number of reducers.
 *
 * <p>Readers are sent to a map's first copy. A map is missing only once its last copy is dropped.
 */
final class MapOutputs {
  private final int shuffle;
  private final List<List<Location.Disk>> copies;
  private final int[] attempts;
  private final long[] sizes;

  /** Lets the maps that are on the same nodes share one list, since there may be a million. */
  private final Map<List<Location.Disk>, List<Location.Disk>> sharedLists = new HashMap<>();

  private int partitions;
  private boolean combined;
  private int committed;

  /** The encoded locations, built once after each change and shared by all readers. */
  private @Nullable ByteBuffer encoded;

  MapOutputs(int shuffle, int maps) {
    if (shuffle < 0 || maps < 0 || maps > ProtocolLimits.MAX_MAPS) {
      throw new IllegalArgumentException(
          "A shuffle has an id from 0 up and at most %,d maps, not id %d and %,d maps"
              .formatted(ProtocolLimits.MAX_MAPS, shuffle, maps));
    }
    this.shuffle = shuffle;
    copies = new ArrayList<>(Collections.nCopies(maps, List.of()));
    attempts = new int[maps];
    sizes = new long[maps];
  }

  int maps() {
    return attempts.length;
  }

  boolean isComplete() {
    return maps() > 0 && committed == maps();
  }

  int committed() {
    return committed;
  }

  /** Returns the number of partitions, or zero until a map has committed. */
  int partitions() {
    return partitions;
  }

  /**
   * Commits an output unless its map has one. Returns whether this is the map's output afterwards,
   * so that the call can be repeated.
   */
  boolean commit(Location.Disk disk, MapOutput output) {
    int map = checked(output.getMap());
    if (copies.get(map).isEmpty()) {
      setCopies(map, List.of(disk));
      attempts[map] = output.getAttempt();
      sizes[map] = output.getSize();
      partitions = output.getPartitions();
      combined |= output.getCombined();
    }
    return copiesOf(map, output.getAttempt()).contains(disk);
  }

  /**
   * Adds a copy of a committed output. A copy of a missing map is ignored, because what was made
   * from that output may have been dropped since.
   */
  void addCopy(int map, int attempt, Location.Disk disk) {
    List<Location.Disk> before = copiesOf(map, attempt);
    if (!before.isEmpty() && !before.contains(disk)) {
      setCopies(map, Stream.concat(before.stream(), Stream.of(disk)).toList());
    }
  }

  /**
   * Drops a copy, and returns whether readers were being sent to it. A late report about another
   * attempt changes nothing.
   */
  boolean dropCopy(int map, int attempt, Location.Disk disk) {
    List<Location.Disk> before = copiesOf(map, attempt);
    if (!before.contains(disk)) {
      return false;
    }
    setCopies(map, before.stream().filter(not(disk::equals)).toList());
    return before.get(0).equals(disk);
  }

  /** Drops every copy on a node, and returns whether readers were being sent to any. */
  boolean dropCopies(Location.Disk disk) {
    boolean any = false;
    for (int map = 0; map < maps(); map++) {
      any |= dropCopy(map, attempts[map], disk);
    }
    return any;
  }

  /** Makes a map missing, and returns the copies that it had. */
  List<StoredOutput> withdraw(int map) {
    BlockId.ShuffleData block = new BlockId.ShuffleData(shuffle, map, attempts[checked(map)]);
    List<Location.Disk> before = copies.get(map);
    setCopies(map, List.of());
    return before.stream().map(disk -> new StoredOutput(disk.node(), block)).toList();
  }

  /** Returns the copies of an attempt, which has none unless it is the committed one. */
  List<Location.Disk> copiesOf(int map, int attempt) {
    return attempts[checked(map)] == attempt ? copies.get(map) : List.of();
  }

  private void setCopies(int map, List<Location.Disk> disks) {
    List<Location.Disk> before = copies.set(map, sharedLists.computeIfAbsent(disks, same -> same));
    committed += (disks.isEmpty() ? 0 : 1) - (before.isEmpty() ? 0 : 1);
    encoded = null;
  }

  BitSet missing() {
    BitSet missing = new BitSet();
    IntStream.range(0, maps()).filter(map -> copies.get(map).isEmpty()).forEach(missing::set);
    return missing;
  }

  /** Returns where readers find each map, as {@link EncodedLocations}. */
  ByteBuffer encode() {
    if (encoded == null) {
      Map<NodeId, NodeOutputs.Builder> byNode = new LinkedHashMap<>();
      for (int map = 0; map < maps(); map++) {
        if (!copies.get(map).isEmpty()) {
          NodeOutputs.Builder outputs =
              byNode.computeIfAbsent(
                  copies.get(map).get(0).node(), node -> NodeOutputs.newBuilder());
          outputs.addMaps(map).addAttempts(attempts[map]);
        }
      }
      ShuffleLocations.Builder locations =
          ShuffleLocations.newBuilder().setMaps(maps()).setCombined(combined);
      byNode.forEach((node, outputs) -> locations.addNodes(outputs.setNode(node.toWire())));
      encoded = EncodedLocations.encode(locations.build());
    }
    return encoded.duplicate();
  }

  /** Gives the node and the size of each copy to a visitor. */
  void forEachCopy(ObjLongConsumer<NodeId> visitor) {
    for (int map = 0; map < maps(); map++) {
      for (Location.Disk disk : copies.get(map)) {
        visitor.accept(disk.node(), sizes[map]);
      }
    }
  }

  private int checked(int map) {
    if (map < 0 || map >= maps()) {
      throw StatusException.invalid(
          "Shuffle " + shuffle + " has " + maps() + " maps, so there is no map " + map);
    }
    return map;
  }
}
