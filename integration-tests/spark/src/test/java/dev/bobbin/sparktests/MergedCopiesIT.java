package dev.bobbin.sparktests;

import static dev.bobbin.sparktests.ExecutorFiles.joined;
import static dev.bobbin.sparktests.ExecutorFiles.nameOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.sparktests.PluginCalls.Offer;
import dev.bobbin.sparktests.PluginCalls.Range;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The node merges the small blocks that the plugin tells it of, and serves bundles from them. */
class MergedCopiesIT {
  private static final int MAPS = 40;
  private static final int PARTITIONS = 10;

  private final BobbinNode node = new BobbinNode(Map.of());
  private final Client client = node.client(Map.of());
  private final PluginCalls calls = new PluginCalls(client);
  private final List<ExecutorFiles> executors =
      List.of(node.register(client), node.register(client));
  private final Map<Integer, List<byte[]>> written = new HashMap<>();

  MergedCopiesIT() throws Exception {}

  @AfterEach
  void stop() {
    node.close();
  }

  private ExecutorFiles writerOf(long map) {
    return executors.get((int) (map % 2));
  }

  /** Every third map has nothing for partition 1. */
  private void write(int maps) throws Exception {
    for (int map = 0; map < maps; map++) {
      int[] sizes = new Random(map).ints(PARTITIONS, 1, 3000).toArray();
      sizes[1] = map % 3 == 0 ? 0 : sizes[1];
      written.put(map, writerOf(map).writeMap(map, sizes));
      calls.outputWritten(writerOf(map).id(), 0, map);
    }
  }

  private void writeAndMerge() throws Exception {
    write(MAPS);
    await().until(() -> fetch(share(0)).fromCopy() == MAPS);
    assertThat(node.mergedFiles()).hasSize(1);
  }

  private List<Range> share(int partition) {
    return IntStream.range(0, written.size())
        .filter(map -> written.get(map).get(partition).length > 0)
        .mapToObj(map -> new Range(writerOf(map).id(), map, partition, partition + 1))
        .toList();
  }

  /** Fetches ranges, and checks that all have come with the right bytes. */
  private Offer fetch(List<Range> ranges) throws Exception {
    List<byte[]> expected =
        ranges.stream()
            .map(
                range -> joined(written.get((int) range.map()).subList(range.start(), range.end())))
            .toList();
    Offer offer = calls.ask(Integer.MAX_VALUE, ranges);
    assertThat(offer.lengths()).isEqualTo(expected.stream().map(bytes -> bytes.length).toList());
    assertThat(client.chunk(offer.stream(), 0)).isEqualTo(joined(expected));
    return offer;
  }

  @Test
  void anyBlocksInAnyOrderComeFromTheCopy() throws Exception {
    writeAndMerge();
    List<Range> all = new ArrayList<>();
    IntStream.range(0, PARTITIONS).forEach(partition -> all.addAll(share(partition)));
    long blocksBefore = node.metric("BlocksOut");
    assertThat(fetch(all).fromCopy()).isEqualTo(all.size());
    assertThat(node.metric("BlocksOut") - blocksBefore).isEqualTo(all.size());

    Random random = new Random(1);
    all.removeIf(range -> random.nextInt(4) == 0);
    assertThat(fetch(all).fromCopy()).isEqualTo(all.size());
    Collections.shuffle(all, random);
    assertThat(fetch(all).fromCopy()).isEqualTo(all.size());
  }

  @Test
  void aBatchComesFromItsOwnFileAndTheAnswerSaysThatThereIsACopy() throws Exception {
    writeAndMerge();
    Offer offer = fetch(List.of(new Range(writerOf(4).id(), 4, 2, 7), share(3).get(0)));
    assertThat(List.of(offer.withCopy(), offer.fromCopy())).containsExactly(2, 1);
  }

  @Test
  void theCopyAnswersOnlyForWhatItsOriginalWould() throws Exception {
    writeAndMerge();
    String even = writerOf(0).id();
    for (Range bad :
        List.of(
            new Range(even, 1, 0, 1),
            new Range(even, 0, 1, 2),
            new Range(even, 0, -1, 0),
            new Range(even, 0, PARTITIONS, PARTITIONS + 1),
            new Range(even, 1L << 32, 0, 1))) {
      assertThat(calls.ask(1 << 20, List.of(bad)).lengths()).as("%s", bad).isEmpty();
    }
    int first = written.get(0).get(0).length;
    Offer limited = calls.ask(first, share(0));
    assertThat(client.chunk(limited.stream(), 0)).hasSize(first);
  }

  @Test
  void aLaterAttemptThatUsesTheSameNumbersGetsItsOwnBytes() throws Exception {
    writeAndMerge();
    ExecutorFiles later = new ExecutorFiles(writerOf(0).id(), writerOf(1).dirs());
    written.put(0, later.writeMap(0, 77));
    client.register(later);
    assertThat(fetch(List.of(new Range(later.id(), 0, 0, 1))).fromCopy()).isZero();
  }

  @Test
  void theCopyGoesWithItsShuffle() throws Exception {
    writeAndMerge();
    calls.shuffleRemoved(1);
    assertThat(node.mergedFiles()).hasSize(1);
    calls.shuffleRemoved(0);
    assertThat(node.mergedFiles()).isEmpty();
    assertThat(fetch(share(0)).fromCopy()).isZero();
  }

  @Test
  void theCopyGoesOnceTheDriverHasRemovedAllItsMembers() throws Exception {
    writeAndMerge();
    for (int map = 0; map < MAPS; map++) {
      assertThat(node.mergedFiles()).hasSize(1);
      client.remove(writerOf(map), nameOf(map, "data"), nameOf(map, "index"));
      assertThat(calls.ask(1 << 20, List.of(share(0).get(map))).lengths()).isEmpty();
    }
    assertThat(node.mergedFiles()).isEmpty();
  }

  @Test
  void theCopyGoesWithItsApplication() throws Exception {
    writeAndMerge();
    node.end(Node.APPLICATION);
    awaitNothingStored();
  }

  @Test
  void aRestartDeletesTheCopyAndServesTheOriginals() throws Exception {
    writeAndMerge();
    node.restart();
    awaitNothingStored();
    await().ignoreExceptions().until(() -> fetch(share(0)).fromCopy() == 0);
  }

  private void awaitNothingStored() {
    await()
        .untilAsserted(
            () ->
                assertThat(node.localDirs)
                    .allSatisfy(dir -> assertThat(dir.resolve("bobbin")).isEmptyDirectory()));
  }

  private void cutCopyTo(long bytes) throws IOException {
    try (FileChannel file = FileChannel.open(node.mergedFiles().get(0), StandardOpenOption.WRITE)) {
      file.truncate(bytes);
    }
  }

  @Test
  void aCopyThatCannotBeReadIsDroppedForTheOriginals() throws Exception {
    writeAndMerge();
    cutCopyTo(100);
    assertThat(fetch(share(5)).fromCopy()).isZero();
    assertThat(node.mergedFiles()).isEmpty();
  }

  @Test
  void aCopyThatFailsWhileItIsSentCostsOneRetry() throws Exception {
    writeAndMerge();
    Offer offer = calls.ask(Integer.MAX_VALUE, share(5).subList(0, 3));
    cutCopyTo(100);
    assertThatThrownBy(() -> client.chunk(offer.stream(), 0)).hasCauseInstanceOf(IOException.class);
    assertThat(node.mergedFiles()).isEmpty();
    await().ignoreExceptions().until(() -> fetch(share(5)).fromCopy() == 0);
  }

  @Test
  void aNoticeOfWhatMayNotBeReadIsIgnored() throws Exception {
    Path secret = Files.write(node.folder.resolve("secret"), new byte[PARTITIONS]);
    ExecutorFiles writer = writerOf(0);
    writer.writeMap(100, IntStream.generate(() -> 1).limit(PARTITIONS).toArray());
    Files.delete(writer.path(nameOf(100, "data")));
    Files.createSymbolicLink(writer.path(nameOf(100, "data")), secret);
    writer.write(nameOf(101, "data"), new byte[1]);
    writer.write(nameOf(101, "index"), new byte[0]);
    for (long map : List.of(100L, 101L, 102L, -1L, Long.MAX_VALUE)) {
      calls.outputWritten(writer.id(), 0, map);
    }
    calls.outputWritten("unknown", 0, 0);
    calls.outputWritten(writer.id(), -1, 0);
    writeAndMerge();
    assertThat(calls.ask(100, List.of(new Range(writer.id(), 100, 0, 1))).lengths()).isEmpty();
  }
}
