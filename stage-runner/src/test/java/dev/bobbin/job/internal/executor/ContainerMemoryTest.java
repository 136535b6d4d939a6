package dev.bobbin.job.internal.executor;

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
  @CsvSource({
    "512m, 1024, Capacity, 1024",
    "512m, 128, Capacity, 512",
    "2100m, 2048, Capacity, 4096",
    "2100m, 2048, Fair, 3072",
    "8000m, 3000, Capacity, 8192",
    "9000m, 1024, Capacity, 9000"
  })
  void aDriverIsSizedForWhatYarnWillGrant(String asked, int minimum, String scheduler, int size) {
    conf.set("bobbin.driver.memory", asked);
    conf.setInt("yarn.scheduler.minimum-allocation-mb", minimum);
    conf.set("yarn.resourcemanager.scheduler.class", "org.apache." + scheduler + "Scheduler");
    assertThat(ContainerMemory.ofDriver(conf).container()).isEqualTo(size);
  }

  @ParameterizedTest
  @CsvSource({"bobbin.executor.cores, 100", "bobbin.memory.off-heap, 1g"})
  void settingsThatLeaveTooLittleHeapAreRefused(String key, String value) {
    conf.set(key, value);
    assertThatThrownBy(() -> ContainerMemory.ofExecutor(conf))
        .hasMessageContaining("Raise --executor-memory");
  }
}
