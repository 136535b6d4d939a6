package dev.bobbin.protocol.internal;

import dev.bobbin.protocol.internal.wire.Holder;

/** Where one copy of a block or a map output is. */
public sealed interface Location {
  /** The memory of an executor, which serves it at {@code address}. It ends with the executor. */
  record Memory(ExecutorId executor, Address address, NodeId node) implements Location {
    @Override
    public Holder.Builder toWire() {
      return Holder.newBuilder()
          .setContainer(executor.container())
          .setExecutor(address.toWire())
          .setNode(node.toWire());
    }
  }

  /** The disks of a node, which its service serves. They outlive the node's executors. */
  record Disk(NodeId node) implements Location {
    @Override
    public Address address() {
      return node.address();
    }

    @Override
    public Holder.Builder toWire() {
      return Holder.newBuilder().setNode(node.toWire());
    }
  }

  static Location of(Holder holder) {
    NodeId node = NodeId.of(holder.getNode());
    return holder.hasExecutor()
        ? new Memory(new ExecutorId(holder.getContainer()), Address.of(holder.getExecutor()), node)
        : new Disk(node);
  }

  NodeId node();

  /** Returns the server to ask for the copy. */
  Address address();

  Holder.Builder toWire();
}
