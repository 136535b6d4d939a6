package dev.bobbin.service.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.block.BlockId;
import dev.bobbin.service.internal.Stores;
import dev.bobbin.service.internal.front.spark.SparkIndex;
import dev.bobbin.service.internal.storage.NodeStorage;
import dev.bobbin.service.internal.storage.block.DiskStore;
import dev.bobbin.service.internal.storage.cache.FileRange;
import dev.bobbin.service.internal.storage.foreign.ForeignFile;
import dev.bobbin.service.internal.storage.foreign.ForeignOutput;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The same map outputs, read through each kind of source. */
class MapOutputSourceTest {
  private static final int PARTITIONS = 520;
  private static final int MAPS = 3;
  private static final MergedId ID = new MergedId(1, 0, PARTITIONS);

  private record Foreign(ForeignFile data, ForeignFile index) implements ForeignOutput {}

  @TempDir Path folder;

  private final SortedMap<BlockId.ShuffleData, Long> lengths = new TreeMap<>(MergedOutput.ORDER);
  private final List<ForeignOutput> foreignIds = new ArrayList<>();
  private NodeStorage storage;
  private OwnOutputs own;
  private ForeignOutputs foreign;
  private MergedStore merged;

  @BeforeEach
  void writeOutputs() throws IOException {
    storage = Stores.storage(folder, 1 << 20);
    DiskStore store = storage.open("application", "1");
    own = new OwnOutputs(store, PARTITIONS);
    foreign = new ForeignOutputs(storage.foreignFiles(new SparkIndex()));
    merged = new MergedStore(store, true);
    Path appDir = Files.createDirectories(folder.resolve("appcache/application"));
    for (int map = 0; map < MAPS; map++) {
      List<byte[]> blocks = new ArrayList<>();
      ByteArrayOutputStream data = new ByteArrayOutputStream();
      ByteBuffer index = ByteBuffer.allocate((PARTITIONS + 1) * Long.BYTES).putLong(0);
      for (int partition = 0; partition < PARTITIONS; partition++) {
        blocks.add(block(map, partition).getBytes(UTF_8));
        data.writeBytes(blocks.get(partition));
        index.putLong(data.size());
      }
      BlockId.ShuffleData id = new BlockId.ShuffleData(1, map, 0);
      lengths.put(
          id,
          store.commitMapOutput(
              id, PARTITIONS, List.of(Stores.spill(store, blocks)), Stores.CONTAINER));
      foreignIds.add(
          new Foreign(
              new ForeignFile(
                  appDir, Files.write(appDir.resolve(map + ".data"), data.toByteArray())),
              new ForeignFile(appDir, Files.write(appDir.resolve(map + ".index"), index.array()))));
    }
  }

  @AfterEach
  void nothingStaysOpen() {
    foreign.close();
    storage.close();
    assertThat(storage.openFileCount()).isZero();
  }

  @Test
  void ownOutputsAreReadAndMerged() throws IOException {
    readAndMerge(own, List.copyOf(lengths.keySet()));
  }

  @Test
  void foreignOutputsAreReadAndMerged() throws IOException {
    readAndMerge(foreign, foreignIds);
  }

  @Test
  void aMergedMemberRefusesARangeThatIsNotContiguous() {
    MergedStore.Member member = new MergedStore.Member(MergedOutput.of(ID, lengths), 0);
    assertThatThrownBy(() -> merged.open(member, 0, 2))
        .hasMessageContaining("one partition at a time");
  }

  @Test
  void aMergedIdIsParsedFromTheNamesOfItsFilesAlone() {
    assertThat(MergedId.parse("shuffle_1_0_520.data")).contains(ID);
    assertThat(MergedId.parse("shuffle_1_0_520.index")).contains(ID);
    assertThat(List.of("rdd_1_0", "shuffle_1_0.data", "shuffle_1_0_99999999999.data"))
        .allSatisfy(name -> assertThat(MergedId.parse(name)).isEmpty());
  }

  private <K> void readAndMerge(MapOutputSource<K> source, List<K> ids) throws IOException {
    assertReads(source, ids);
    try (MergeWriter<K> writer =
        new MergeWriter<>(source, ids, merged, MergedOutput.of(ID, lengths), bytes -> {})) {
      writer.run();
    }
    MergedOutput file = MergedOutput.read(merged, ID);
    assertReads(
        merged,
        IntStream.range(0, MAPS).mapToObj(slot -> new MergedStore.Member(file, slot)).toList());
  }

  private static <K> void assertReads(MapOutputSource<K> source, List<K> ids) throws IOException {
    for (int map = 0; map < MAPS; map++) {
      long[] sizes = new long[PARTITIONS - 1];
      source.addSizes(ids.get(map), 1, sizes);
      for (int partition = 1; partition < PARTITIONS; partition++) {
        String expected = block(map, partition);
        assertThat(sizes[partition - 1]).isEqualTo(expected.length());
        try (FileRange range = source.open(ids.get(map), partition, partition + 1)) {
          assertThat(range.remaining() == 0 ? "" : UTF_8.decode(range.peek(100)).toString())
              .isEqualTo(expected);
        }
      }
    }
  }

  /** Some blocks are empty, and every fifth partition is so in all maps. */
  private static String block(int map, int partition) {
    return partition % 5 == 0 ? "" : (map + ":" + partition + " ").repeat((map + partition) % 3);
  }
}
