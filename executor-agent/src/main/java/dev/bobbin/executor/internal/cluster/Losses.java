package dev.bobbin.executor.internal.cluster;

import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.storage.DataLostException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Translates between the public {@link DataLostException} and the group of blocks that it is about.
 */
public final class Losses {
  private Losses() {}

  public static DataLostException of(BlockGroup group, String message, @Nullable Throwable cause) {
    return new DataLostException(
        switch (group.kind()) {
          case DATASET -> DataLostException.Kind.DATASET;
          case SHUFFLE -> DataLostException.Kind.SHUFFLE;
          case BROADCAST -> DataLostException.Kind.BROADCAST;
          default -> throw new IllegalArgumentException("No such kind of data: " + group);
        },
        group.id(),
        message,
        cause);
  }

  /** Looks through the causes too, since a task's code may have wrapped the exception. */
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
