package dev.bobbin.spark.internal.read;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a request has ended.
 *
 * @param delivered the bytes that arrived, which the outcome's owner releases
 * @param rest the other ranges, in order; after a failure, the first is the one that failed
 */
record Outcome(
    Request request, List<Bundle> delivered, List<Range> rest, @Nullable Throwable failure) {
  static Outcome failed(Request request, Throwable failure) {
    return new Outcome(request, List.of(), request.ranges(), failure);
  }

  void release() {
    delivered.forEach(Bundle::release);
  }
}
