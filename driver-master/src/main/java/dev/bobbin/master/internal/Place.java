package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.Address;

/** Somewhere that data lies. */
public sealed interface Place {
  record Memory(Member member) implements Place {}

  record Disk(Address node) implements Place {}

  /** A machine that holds part of an input file. */
  record Host(String name) implements Place {}
}
