package dev.bobbin.service;

import dev.bobbin.service.internal.front.http.Dialect;

/**
 * Stands in for Tez's {@code ShuffleHandler}, under a name that contains {@code tez}. It serves
 * within the bounds of the node's one service.
 */
public final class TezShuffleService extends HttpShuffleService {
  /** Creates the service, as the NodeManager does. */
  public TezShuffleService() {
    super(Dialect.TEZ);
  }
}
