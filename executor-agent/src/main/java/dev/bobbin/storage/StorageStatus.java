package dev.bobbin.storage;

import java.util.Map;

/**
 * What an application holds at one moment, as the master knows it.
 *
 * @param memory by the id of each container with a BlockManager
 * @param disk by the {@code host:port} of each node's service; a map output counts as one block
 */
public record StorageStatus(Map<String, Holdings> memory, Map<String, Holdings> disk) {

  /** A number of blocks and their total size. */
  public record Holdings(long blocks, long bytes) {}
}
