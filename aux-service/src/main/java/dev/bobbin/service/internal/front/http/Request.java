package dev.bobbin.service.internal.front.http;

import dev.bobbin.protocol.internal.StatusException;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.List;

/** A request as it was understood. */
sealed interface Request {
  /** Returns the memory that it takes while it waits. */
  int footprint();

  /**
   * A client that has proved its job's key.
   *
   * @param waits whether it is Tez, which would take a 429 for the failure of its maps
   */
  record Caller(Job job, String replyHash, boolean keepAlive, boolean waits) {}

  /** A request that is answered with an error, after which the connection is closed. */
  record Refused(HttpResponseStatus status, StatusException cause) implements Request {
    @Override
    public int footprint() {
      return 2 << 10;
    }
  }

  sealed interface Accepted extends Request {
    Caller caller();
  }

  /**
   * Asks for the same partitions of several maps.
   *
   * @param folder the one that holds the outputs, below the job's own
   */
  record Fetch(
      Caller caller, Dialect dialect, String folder, List<String> maps, int first, int partitions)
      implements Accepted {
    @Override
    public int footprint() {
      return 512 + maps.stream().mapToInt(map -> 64 + map.length()).sum();
    }
  }

  /** Asks to delete the outputs in a folder whose ids are, or start with, these whole words. */
  record Delete(Caller caller, String folder, String prefix) implements Accepted {
    @Override
    public int footprint() {
      return 2 << 10;
    }
  }
}
