package dev.bobbin.spark;

import java.util.List;
import org.apache.spark.network.buffer.ManagedBuffer;

/** Ranges that a node has sent end to end in one buffer, which the bundle's owner releases. */
record Bundle(List<Range> ranges, List<Integer> lengths, ManagedBuffer bytes) {}
