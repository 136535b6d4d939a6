package dev.bobbin.service.internal.front;

import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.format.SegmentTable;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.wire.CopyBlocks;
import dev.bobbin.protocol.internal.wire.CopyItem;
import dev.bobbin.protocol.internal.wire.CopyProgress;
import dev.bobbin.protocol.internal.wire.CopyProgress.Failure;
import dev.bobbin.protocol.internal.wire.PublishCopies;
import dev.bobbin.protocol.internal.wire.PutCopy;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.output.Original;
import dev.bobbin.service.internal.runtime.FrontContext;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Carries out one request to copy items to another node. It stops after a short turn or at the
 * first failure, and says how far it got. So the node keeps nothing between calls, and the caller
 * alone decides whether to go on.
 */
public final class CopySender {
  private static final long TURN_BYTES = 64 << 20;
  private static final Duration TURN = Duration.ofSeconds(5);

  /** The longest wait for the target. */
  private static final Duration TIMEOUT = Duration.ofSeconds(15);

  private static final int STEP_BYTES = 256 << 10;

  private static final Set<Status> PASSING =
      Set.of(Status.UNAVAILABLE, Status.DEADLINE_EXCEEDED, Status.BUSY, Status.CANCELLED);

  /** Opens the request's item of this index. */
  public interface Originals {
    Original open(int index, long offset) throws IOException;
  }

  /** A failure of this node's own files. */
  private static final class OriginalFailure extends Exception {
    private static final long serialVersionUID = 1;
    final boolean lost;

    OriginalFailure(Exception cause) {
      super(StatusException.of(cause).getMessage(), cause);
      lost = cause instanceof EOFException || FailureKind.of(cause).provesLoss();
    }
  }

  private final FrontContext node;
  private final Identity caller;
  private final CopyCredentials credentials;
  private final Address target;
  private final List<CopyItem> items;
  private final Originals originals;
  private final CopyProgress.Builder progress;
  private long bytesSent;
  private long began;

  /** Checks the request. The target sees this node as {@code caller}. */
  public CopySender(
      FrontContext node,
      Identity caller,
      CopyCredentials credentials,
      CopyBlocks request,
      Originals originals) {
    this.node = node;
    this.caller = caller;
    this.credentials = credentials;
    this.originals = originals;
    target = Address.of(request.getTarget());
    items = CopyReceiver.checked(request.getItemsList());
    progress = CopyProgress.newBuilder().setOffset(request.getOffset());
    progress.setVersion(items.isEmpty() ? 0 : items.get(0).getVersion());
  }

  /**
   * Queues the work, or throws if the node is busy.
   *
   * @param publish whether to publish what has arrived, for a caller that never reuses a name
   */
  public CompletableFuture<CopyProgress> start(boolean publish) {
    return node.copier().submit(caller.application(), () -> run(publish));
  }

  private CopyProgress run(boolean publish) {
    began = node.nanoClock().getAsLong();
    long firstOffset = progress.getOffset();
    try (RpcClient client =
        new RpcClient(node.transport(), caller, credentials.secret(), TIMEOUT)) {
      sendItems(client);
      if (publish && progress.getSentCount() > 0) {
        try {
          PublishCopies.Builder sent =
              PublishCopies.newBuilder().addAllItems(progress.getSentList());
          client.call(target, Request.newBuilder().setPublishCopies(sent));
        } catch (StatusException e) {
          progress.clearSent().setOffset(firstOffset);
          targetFailed(e);
        }
      }
    }
    return progress.build();
  }

  private void sendItems(RpcClient client) {
    try {
      while (progress.getSentCount() < items.size() && !isTurnOver()) {
        sendNext(client);
      }
    } catch (OriginalFailure e) {
      progress.setFailure(e.lost ? Failure.ORIGINAL_LOST : Failure.ORIGINAL_UNREADABLE);
      progress.setReason(String.valueOf(e.getMessage()));
    } catch (StatusException e) {
      targetFailed(e);
    }
  }

  private void targetFailed(StatusException e) {
    boolean passing = PASSING.contains(e.status());
    progress.setFailure(passing ? Failure.TARGET_UNAVAILABLE : Failure.TARGET_REFUSED);
    progress.setReason(String.valueOf(e.getMessage()));
  }

  private boolean isTurnOver() {
    return bytesSent >= TURN_BYTES || node.nanoClock().getAsLong() - began >= TURN.toNanos();
  }

  /** Sends as much of the next item as fits the turn. */
  private void sendNext(RpcClient client) throws OriginalFailure {
    int index = progress.getSentCount();
    long offset = progress.getOffset();
    try (Original original = reading(() -> originals.open(index, offset))) {
      CopyItem.Builder item = items.get(index).toBuilder();
      long version = original.version.orElse(item.getVersion());
      if (offset > 0 && version != progress.getVersion()) {
        throw new OriginalFailure(StatusException.invalid(item.getBlock() + " has been replaced"));
      }
      item.setVersion(version).setLength(original.length).setPartitions(original.sizes.length);
      PutCopy.Builder request = PutCopy.newBuilder().setItem(item).setOffset(offset);
      long reached;
      try (OutgoingPart part = new OutgoingPart(client, target, credentials, request)) {
        reached = send(original, offset, part);
        part.finish();
      }
      if (reached == original.length) {
        progress.addSent(item).clearOffset().clearVersion();
      } else {
        progress.setOffset(reached).setVersion(version);
      }
    }
  }

  /** Returns the offset at which the turn or the item has ended. */
  private long send(Original original, long offset, OutgoingPart part) throws OriginalFailure {
    try {
      while (offset < original.length) {
        FileRange range = reading(original::next);
        int count = (int) Math.min(range.remaining(), STEP_BYTES);
        node.copier().throttle(count);
        part.write(range, count);
        offset += count;
        bytesSent += count;
        if (isTurnOver()) {
          break;
        }
      }
      if (offset == original.length && original.sizes.length > 0) {
        SegmentTable.write(original.sizes, part);
      }
      return offset;
    } catch (IOException e) {
      throw new OriginalFailure(e);
    }
  }

  private static <T> T reading(Io.Call<T> read) throws OriginalFailure {
    try {
      return read.call();
    } catch (IOException | UncheckedIOException | StatusException | IllegalArgumentException e) {
      throw new OriginalFailure(e);
    }
  }
}
