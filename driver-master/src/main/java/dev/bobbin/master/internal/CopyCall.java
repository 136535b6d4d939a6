package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.wire.Request;

/** One call to a node, which takes a copy a step further. */
public final class CopyCall {
  public final NodeId node;
  public final Request request;
  final Transfer transfer;
  final Transfer.Step step;

  CopyCall(Transfer transfer) {
    this.transfer = transfer;
    step = transfer.step();
    node = step == Transfer.Step.SEND ? transfer.source : transfer.target;
    request = transfer.request();
  }
}
