package dev.bobbin.master.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.NodeId;

/** A map's output, and the node that has it. */
public record StoredOutput(NodeId node, BlockId.ShuffleData block) {}
