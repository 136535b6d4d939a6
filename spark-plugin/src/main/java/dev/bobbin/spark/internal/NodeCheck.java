package dev.bobbin.spark.internal;

import java.util.HashSet;
import java.util.Set;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks each node that runs a task, once, whether it has Bobbin, and warns in the driver's log. */
public final class NodeCheck extends SparkListener {
  private static final Logger LOG = LoggerFactory.getLogger(NodeCheck.class);

  private final Messenger messenger;
  private final int port;

  /** Only the listener's thread uses it. */
  private final Set<String> asked = new HashSet<>();

  public NodeCheck(Messenger messenger, int port) {
    this.messenger = messenger;
    this.port = port;
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart event) {
    if (asked.add(event.taskInfo().host())) {
      Node node = new Node(event.taskInfo().host(), port);
      // The request names shuffle 0, a limit of no bytes and no executor.
      messenger.send(
          node,
          Connections.Call.FETCH_BUNDLE,
          fields -> fields.putInt(0).putInt(0).putInt(0),
          () ->
              LOG.warn(
                  "The shuffle service on {} is not Bobbin, so its blocks are fetched one by one",
                  node));
    }
  }
}
