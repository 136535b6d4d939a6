package dev.bobbin.service.internal.storage.cache;

import static dev.bobbin.protocol.testing.Fixtures.retainedHeap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.block.BlockId;
import dev.bobbin.service.internal.Stores;
import dev.bobbin.service.internal.storage.NodeStorage;
import dev.bobbin.service.internal.storage.block.DiskStore;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IndexCacheTest {
  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"20000, 1", "10, 170000"})
  void itRetainsAboutItsSizeWhateverTheShapeOfTheOutputs(int outputs, int partitions)
      throws IOException {
    assertRetains(1 << 20, outputs, partitions);
  }

  @Tag("heavy")
  @ParameterizedTest
  @CsvSource({"200000, 1", "100, 170000"})
  void soDoesOneOfTenMegabytes(int outputs, int partitions) throws IOException {
    assertRetains(10 << 20, outputs, partitions);
  }

  private void assertRetains(long cacheBytes, int outputs, int partitions) throws IOException {
    try (NodeStorage storage = Stores.storage(folder, cacheBytes)) {
      DiskStore store = storage.open("application", "1");
      for (int map = 0; map < outputs; map++) {
        BlockId.ShuffleData output = new BlockId.ShuffleData(0, map, 0);
        store.commitMapOutput(output, partitions, List.of(), Stores.CONTAINER);
        store.addSizes(output, partitions, 0, new long[partitions]);
      }
      long full = retainedHeap();
      storage.destroy(store);

      assertThat(full - retainedHeap()).isBetween(cacheBytes / 2, cacheBytes * 3 / 2);
    }
  }
}
