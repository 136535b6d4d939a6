package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.EncodedLocations;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.protocol.internal.wire.NodeOutputs;
import dev.bobbin.protocol.internal.wire.ShuffleLocations;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.ObjLongConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The chosen output of each map of one shuffle: a node, an attempt and a size, whatever the number
 * of reducers.
 */
final class MapOutputs {
  private final int shuffle;
  private final @Nullable Address[] nodes;
  private final int[] attempts;
  private final long[] sizes;
  private int partitions;
  private boolean combined;
  private int committed;

  /** Built once per change, and shared by all who ask. */
  private @Nullable ByteBuffer locations;

  MapOutputs(int shuffle, int maps) {
    if (shuffle < 0 || maps < 0 || maps > ProtocolLimits.MAX_MAPS) {
      throw new IllegalArgumentException(
          "A shuffle has an id from 0 up and at most %,d maps, not id %d and %,d maps"
              .formatted(ProtocolLimits.MAX_MAPS, shuffle, maps));
    }
    this.shuffle = shuffle;
    nodes = new Address[maps];
    attempts = new int[maps];
    sizes = new long[maps];
  }

  int maps() {
    return nodes.length;
  }

  int committed() {
    return committed;
  }

  /** Returns zero until a map has committed. */
  int partitions() {
    return partitions;
  }

  /**
   * The first offer for a map wins. Returns whether this is that one, so that an offer can be
   * repeated.
   */
  boolean offer(Address node, MapOutput output) {
    int map = checked(output.getMap());
    if (nodes[map] == null) {
      nodes[map] = node;
      attempts[map] = output.getAttempt();
      sizes[map] = output.getSize();
      partitions = output.getPartitions();
      combined |= output.getCombined();
      committed++;
      locations = null;
    }
    return is(map, node, output.getAttempt());
  }

  Optional<StoredOutput> chosen(int map) {
    return Optional.ofNullable(nodes[checked(map)])
        .map(node -> new StoredOutput(node, new BlockId.ShuffleData(shuffle, map, attempts[map])));
  }

  /**
   * Returns whether that was the chosen output. A late complaint about an earlier one changes
   * nothing.
   */
  boolean withdraw(int map, Address node, int attempt) {
    if (!is(checked(map), node, attempt)) {
      return false;
    }
    nodes[map] = null;
    committed--;
    locations = null;
    return true;
  }

  /** Withdraws all that a node has, and returns whether there was any. */
  boolean withdrawAll(Address node) {
    boolean any = false;
    for (int map = 0; map < nodes.length; map++) {
      any |= withdraw(map, node, attempts[map]);
    }
    return any;
  }

  BitSet missing() {
    BitSet missing = new BitSet();
    IntStream.range(0, nodes.length).filter(map -> nodes[map] == null).forEach(missing::set);
    return missing;
  }

  ByteBuffer locations() {
    if (locations == null) {
      Map<Address, NodeOutputs.Builder> byNode = new LinkedHashMap<>();
      for (int map = 0; map < nodes.length; map++) {
        Address node = nodes[map];
        if (node != null) {
          byNode
              .computeIfAbsent(node, same -> NodeOutputs.newBuilder().setNode(same.toWire()))
              .addMaps(map)
              .addAttempts(attempts[map]);
        }
      }
      ShuffleLocations.Builder built =
          ShuffleLocations.newBuilder().setMaps(nodes.length).setCombined(combined);
      byNode.values().forEach(built::addNodes);
      locations = EncodedLocations.encode(built.build());
    }
    return locations.duplicate();
  }

  void forEachSize(ObjLongConsumer<Address> visitor) {
    for (int map = 0; map < nodes.length; map++) {
      Address node = nodes[map];
      if (node != null) {
        visitor.accept(node, sizes[map]);
      }
    }
  }

  private boolean is(int map, Address node, int attempt) {
    return node.equals(nodes[map]) && attempts[map] == attempt;
  }

  private int checked(int map) {
    if (map < 0 || map >= nodes.length) {
      throw StatusException.invalid(
          "Shuffle " + shuffle + " has " + nodes.length + " maps, so there is no map " + map);
    }
    return map;
  }
}
