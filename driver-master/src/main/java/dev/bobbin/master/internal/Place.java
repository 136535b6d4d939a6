package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.wire.Holder;

/** Somewhere that data lies. */
public sealed interface Place {
  record Memory(Member member) implements Place {
    @Override
    public Address node() {
      return member.node();
    }
  }

  record Disk(Address node) implements Place {}

  /** A machine that holds part of an input file. */
  record Host(String name) implements Place {
    @Override
    public Address node() {
      throw new IllegalStateException(name + " holds input, and no block");
    }
  }

  /** Returns the node of a disk, or of an executor's memory. */
  Address node();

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
