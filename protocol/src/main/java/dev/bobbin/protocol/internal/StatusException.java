package dev.bobbin.protocol.internal;

import dev.bobbin.block.StorageException;
import dev.bobbin.protocol.internal.wire.Status;
import io.netty.handler.codec.DecoderException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** A failure with the status that stands for it on the wire. See also {@link FailureKind}. */
public final class StatusException extends StorageException {
  private static final long serialVersionUID = 1;

  private final Status status;

  public StatusException(Status status, String message) {
    this(status, message, null);
  }

  public StatusException(Status status, String message, @Nullable Throwable cause) {
    super(reasonFor(status), message, cause);
    this.status = status;
  }

  public static StatusException corrupt(String message) {
    return new StatusException(Status.CORRUPT, message);
  }

  public static StatusException invalid(String message) {
    return new StatusException(Status.INVALID_REQUEST, message);
  }

  public static StatusException notFound(String message) {
    return new StatusException(Status.NOT_FOUND, message);
  }

  public static StatusException ioError(String message) {
    return new StatusException(Status.IO_ERROR, message);
  }

  public static StatusException busy(String message) {
    return new StatusException(Status.BUSY, message);
  }

  public static StatusException noRoom(String message) {
    return new StatusException(Status.NO_ROOM, message);
  }

  public static StatusException quotaExceeded(String message) {
    return new StatusException(Status.QUOTA_EXCEEDED, message);
  }

  public static StatusException fenced(String message) {
    return new StatusException(Status.FENCED, message);
  }

  public static StatusException cancelled(String message) {
    return new StatusException(Status.CANCELLED, message);
  }

  /** Classifies any failure. */
  public static StatusException of(Throwable failure) {
    Throwable cause = failure.getCause();
    if (failure instanceof StatusException known) {
      return known;
    } else if (cause != null
        && (failure instanceof CompletionException
            || failure instanceof ExecutionException
            || failure instanceof UncheckedIOException
            || failure instanceof DecoderException)) {
      return of(cause);
    } else if (failure instanceof IllegalArgumentException) {
      return new StatusException(
          Status.INVALID_REQUEST, String.valueOf(failure.getMessage()), failure);
    }
    return new StatusException(
        failure instanceof IOException ? Status.IO_ERROR : Status.INTERNAL,
        failure.toString(),
        failure);
  }

  /** For a thread that was interrupted while it waited; restores the interrupt. */
  public static StatusException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new StatusException(Status.CANCELLED, "Interrupted", cause);
  }

  public Status status() {
    return status;
  }

  private static Reason reasonFor(Status status) {
    return switch (status) {
      case NOT_FOUND -> Reason.MISSING;
      case CORRUPT -> Reason.DAMAGED;
      // With the last two, whatever listens at the address is not the store that was asked for.
      case UNAVAILABLE, DEADLINE_EXCEEDED, UNKNOWN_APPLICATION, STORE_REPLACED ->
          Reason.UNREACHABLE;
      case IO_ERROR -> Reason.IO_ERROR;
      case BUSY -> Reason.BUSY;
      case QUOTA_EXCEEDED -> Reason.QUOTA_EXCEEDED;
      case NO_ROOM -> Reason.NO_ROOM;
      case FENCED -> Reason.FENCED;
      case UNAUTHENTICATED -> Reason.UNAUTHENTICATED;
      case INVALID_REQUEST, UNSUPPORTED_VERSION -> Reason.INVALID_REQUEST;
      case CANCELLED -> Reason.CANCELLED;
      default -> Reason.OTHER;
    };
  }
}
