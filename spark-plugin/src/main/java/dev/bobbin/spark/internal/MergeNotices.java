package dev.bobbin.spark.internal;

import java.util.function.Consumer;
import org.apache.spark.storage.BlockManagerId;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells an executor's node which map outputs it may merge. A lost notice costs only speed. */
public record MergeNotices(Messenger messenger) {
  private static final Logger LOG = LoggerFactory.getLogger(MergeNotices.class);

  public void outputWritten(BlockManagerId writer, int shuffle, long map) {
    send(
        writer,
        Connections.Call.OUTPUT_WRITTEN,
        fields -> fields.putString(writer.executorId()).putInt(shuffle).putLong(map));
  }

  public void shuffleRemoved(BlockManagerId writer, int shuffle) {
    send(writer, Connections.Call.SHUFFLE_REMOVED, fields -> fields.putInt(shuffle));
  }

  private void send(BlockManagerId writer, Connections.Call call, Consumer<Message> fields) {
    Node node = Node.of(writer);
    messenger.send(
        node, call, fields, () -> LOG.info("The service on {} does not merge small blocks", node));
  }
}
