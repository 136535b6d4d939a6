package dev.bobbin.spark.internal.write;

import java.io.IOException;
import java.util.function.BiConsumer;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleWriter;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/**
 * Passes the status and lengths to an action once a writer, Bobbin's or Spark's, has committed its
 * files.
 */
public final class ObservedWriter<K, V> extends ShuffleWriter<K, V> {
  private final ShuffleWriter<K, V> writer;
  private final BiConsumer<MapStatus, long[]> onCommit;

  public ObservedWriter(ShuffleWriter<K, V> writer, BiConsumer<MapStatus, long[]> onCommit) {
    this.writer = writer;
    this.onCommit = onCommit;
  }

  @Override
  public void write(Iterator<Product2<K, V>> records) throws IOException {
    writer.write(records);
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    Option<MapStatus> status = writer.stop(success);
    if (status.isDefined()) {
      onCommit.accept(status.get(), getPartitionLengths());
    }
    return status;
  }

  @Override
  public long[] getPartitionLengths() {
    return writer.getPartitionLengths();
  }
}
