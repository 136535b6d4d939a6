package dev.bobbin.service.internal.spark;

import dev.bobbin.service.internal.disk.FinalOutput;
import dev.bobbin.service.internal.disk.ForeignFile;

/**
 * A bundle's maps are known by their task attempts, whose numbers Spark never uses again in one
 * executor's folders. Those are part of the key: an application's next attempt counts executors and
 * tasks afresh.
 */
record MapOutput(SparkExecutor executor, int shuffle, long map) implements FinalOutput {
  @Override
  public ForeignFile data() {
    return executor.fileOfMap(shuffle, map, "data");
  }

  @Override
  public ForeignFile index() {
    return executor.fileOfMap(shuffle, map, "index");
  }
}
