package dev.bobbin.service.internal.front.spark;

import dev.bobbin.service.internal.storage.foreign.ForeignFile;
import dev.bobbin.service.internal.storage.foreign.ForeignOutput;

/**
 * Names a map output in an executor's folders. In a bundle, {@code map} is a task attempt's number,
 * which Spark never reuses there. The folders are part of the key, because an application's next
 * attempt numbers its executors and tasks afresh.
 */
record SparkMapOutput(SparkExecutor executor, int shuffle, long map) implements ForeignOutput {
  @Override
  public ForeignFile data() {
    return executor.fileOfMap(shuffle, map, "data");
  }

  @Override
  public ForeignFile index() {
    return executor.fileOfMap(shuffle, map, "index");
  }
}
