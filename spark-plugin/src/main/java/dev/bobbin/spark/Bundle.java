package dev.bobbin.spark;

import java.util.List;
import org.apache.spark.network.buffer.ManagedBuffer;

/** Ranges as a node has sent them, end to end. Whoever has the bundle releases its bytes. */
record Bundle(List<Range> ranges, List<Integer> lengths, ManagedBuffer bytes) {}
