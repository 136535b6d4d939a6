package dev.bobbin.service.internal.front;

/** An application of another front that takes copies from its other nodes, on the first port. */
public interface CopyTarget {
  CopyCredentials credentials();

  /** Returns the receiver for its copies. It may wait for a disk. */
  CopyReceiver receiver();
}
