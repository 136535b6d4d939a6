package dev.bobbin.executor.internal.cluster;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.storage.DataLostException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Converts between the public {@link DataLostException} and the group that it is about. */
public final class Losses {
  private Losses() {}

  public static DataLostException of(BlockId block, String message, @Nullable Throwable cause) {
    return of(BlockGroup.of(block).orElseThrow(), message, cause);
  }

  public static DataLostException of(BlockGroup group, String message, @Nullable Throwable cause) {
    DataLostException.Kind kind =
        switch (group.kind()) {
          case DATASET -> DataLostException.Kind.DATASET;
          case SHUFFLE -> DataLostException.Kind.SHUFFLE;
          case BROADCAST -> DataLostException.Kind.BROADCAST;
          default -> throw new IllegalArgumentException("No such kind of data: " + group);
        };
    return new DataLostException(kind, group.id(), message, cause);
  }

  /** Returns the group whose loss caused a failure, even if a task has wrapped the exception. */
  public static Optional<BlockGroup> behind(Throwable failure) {
    Set<Throwable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    for (Throwable cause = failure; cause != null && seen.add(cause); cause = cause.getCause()) {
      if (cause instanceof DataLostException lost) {
        return Optional.of(
            switch (lost.kind()) {
              case DATASET -> BlockGroup.dataset(lost.id());
              case SHUFFLE -> BlockGroup.shuffle(lost.id());
              case BROADCAST -> BlockGroup.broadcast(lost.id());
            });
      }
    }
    return Optional.empty();
  }
}
