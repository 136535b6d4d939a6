package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.wire.Holder;

/** Somewhere that data lies. */
public sealed interface Place {
  record Memory(Member member) implements Place {}

  record Disk(Address node) implements Place {}

  /** A machine that holds part of an input file. */
  record Host(String name) implements Place {}

  /** Returns the node of a disk, or of an executor's memory. */
  default Address node() {
    return ((Memory) this).member().node();
  }

  /** Describes an executor's memory or a node's disk. */
  default Holder.Builder toWire() {
    if (this instanceof Memory memory) {
      Member member = memory.member();
      return Holder.newBuilder()
          .setContainer(member.container())
          .setExecutor(member.address().toWire())
          .setNode(member.node().toWire());
    }
    return Holder.newBuilder().setNode(node().toWire());
  }
}
