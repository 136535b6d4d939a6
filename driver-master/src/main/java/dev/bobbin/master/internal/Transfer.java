package dev.bobbin.master.internal;

import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.wire.CopyBlocks;
import dev.bobbin.protocol.internal.wire.CopyItem;
import dev.bobbin.protocol.internal.wire.CopyProgress;
import dev.bobbin.protocol.internal.wire.DiscardCopies;
import dev.bobbin.protocol.internal.wire.PublishCopies;
import dev.bobbin.protocol.internal.wire.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/**
 * Some items of one group on their way from one node to another. An item is unsent, then has
 * arrived, and then leaves the transfer by being published. One that is given up at any point is
 * garbage until the target has discarded it. The transfer makes one call at a time.
 */
final class Transfer {
  /** What the next call does. Arrived items go first, so that a failure costs little. */
  enum Step {
    PUBLISH,
    SEND,
    DISCARD,
    DONE
  }

  record Item(Need need, CopyItem wire) {}

  final NodeId source;
  final NodeId target;
  final List<Item> unsent;
  final List<Item> arrived = new ArrayList<>();
  final List<Item> garbage = new ArrayList<>();

  /** How much of the first unsent item the target has. */
  long offset;

  /** Whether a call has gone unanswered, so that the source may send garbage even now. */
  boolean mayLinger;

  boolean hasOpenCall;
  long dueAt;
  OptionalLong failingSince = OptionalLong.empty();

  Transfer(NodeId source, NodeId target, List<Item> items, long now) {
    this.source = source;
    this.target = target;
    unsent = new ArrayList<>(items);
    dueAt = now;
  }

  Step step() {
    if (!arrived.isEmpty()) {
      return Step.PUBLISH;
    }
    return !unsent.isEmpty() ? Step.SEND : garbage.isEmpty() ? Step.DONE : Step.DISCARD;
  }

  boolean isCopying() {
    return !arrived.isEmpty() || !unsent.isEmpty();
  }

  /** Returns the items that may still be published. */
  List<Item> pending() {
    List<Item> items = new ArrayList<>(arrived);
    items.addAll(unsent);
    return items;
  }

  Request request() {
    Request.Builder request = Request.newBuilder();
    switch (step()) {
      case SEND ->
          request.setCopyBlocks(
              CopyBlocks.newBuilder()
                  .setTarget(target.toWire())
                  .setOffset(offset)
                  .addAllItems(wireOf(unsent)));
      case PUBLISH ->
          request.setPublishCopies(PublishCopies.newBuilder().addAllItems(wireOf(arrived)));
      case DISCARD, DONE ->
          request.setDiscardCopies(DiscardCopies.newBuilder().addAllItems(wireOf(garbage)));
    }
    return request.build();
  }

  private static List<CopyItem> wireOf(List<Item> items) {
    return items.stream().map(Item::wire).toList();
  }

  /** Applies the source's answer, and returns whether any more bytes have arrived. */
  boolean advance(CopyProgress progress) {
    boolean further = progress.getSentCount() > 0 || progress.getOffset() > offset;
    progress.getSentList().forEach(sent -> arrived.add(new Item(unsent.remove(0).need(), sent)));
    offset = progress.getOffset();
    if (offset > 0) {
      Item next = unsent.get(0);
      unsent.set(
          0,
          new Item(next.need(), next.wire().toBuilder().setVersion(progress.getVersion()).build()));
    }
    return further;
  }

  /** Notes a failure, and returns for how many nanoseconds there has been no progress. */
  long failed(long now) {
    failingSince = OptionalLong.of(failingSince.orElse(now));
    return now - failingSince.getAsLong();
  }
}
