package dev.bobbin.executor.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.block.StorageLevel;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ContainerMemoryTest {
  private final Configuration conf = new Configuration(false);

  @ParameterizedTest
  @CsvSource({"256m, MEMORY_ONLY", "256m, OFF_HEAP", "1000m, OFF_HEAP_2", "64g, DISK_ONLY"})
  void heapAndDirectMemoryLeaveTheJvmRoomInItsContainer(String size, StorageLevel level) {
    conf.set("bobbin.executor.memory", size);
    conf.setEnum("bobbin.level", level);
    ContainerMemory memory = ContainerMemory.ofExecutor(conf);
    assertThat(memory.container() - memory.heap() - memory.network() - memory.offHeap())
        .isBetween(100, 128 + memory.container() / 10);
    assertThat(memory.offHeap() > memory.heap() / 4).isEqualTo(level.usesOffHeap());
  }

  @ParameterizedTest
  @CsvSource({"bobbin.executor.cores, 100", "bobbin.memory.off-heap, 1g"})
  void settingsThatLeaveTooLittleHeapAreRefused(String key, String value) {
    conf.set(key, value);
    assertThatThrownBy(() -> ContainerMemory.ofExecutor(conf))
        .hasMessageContaining("Raise --executor-memory");
  }
}
