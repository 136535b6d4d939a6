package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.Address;

/**
 * A container with a BlockManager.
 *
 * @param address where it listens
 * @param slots how many tasks it runs at once; zero for one that runs none of Bobbin's
 */
public record Member(String container, Address address, Address node, int slots) {}
