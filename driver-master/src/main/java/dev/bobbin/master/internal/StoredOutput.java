package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;

/** A map's output, and the node that has it. */
public record StoredOutput(Address node, BlockId.ShuffleData block) {}
