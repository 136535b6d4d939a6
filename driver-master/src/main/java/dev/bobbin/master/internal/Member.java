package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.Location;
import dev.bobbin.protocol.internal.NodeId;

/**
 * A container whose BlockManager has registered with the master.
 *
 * @param address where it listens
 * @param slots how many tasks it runs at once; zero if it runs none of the stage runner's
 */
public record Member(ExecutorId id, Address address, NodeId node, int slots) {
  public Location.Memory memory() {
    return new Location.Memory(id, address, node);
  }
}
