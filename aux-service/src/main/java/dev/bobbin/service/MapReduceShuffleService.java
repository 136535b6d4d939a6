package dev.bobbin.service;

import dev.bobbin.service.internal.front.http.Dialect;

/**
 * Stands in for Hadoop's {@code ShuffleHandler}, under the name {@code mapreduce_shuffle}. It
 * serves MapReduce, and Tez with its default settings, within the bounds of the node's one service.
 */
public final class MapReduceShuffleService extends HttpShuffleService {
  /** Creates the service, as the NodeManager does. */
  public MapReduceShuffleService() {
    super(Dialect.MAPREDUCE);
  }
}
