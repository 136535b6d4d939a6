package dev.bobbin.sparktests;

import static dev.bobbin.sparktests.ExecutorFiles.joined;
import static dev.bobbin.sparktests.ExecutorFiles.nameOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.bobbin.sparktests.PluginCalls.Offer;
import dev.bobbin.sparktests.PluginCalls.Range;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** How the service answers the plugin's request from the executors' own files. */
class BundleIT {
  private final BobbinNode node = new BobbinNode(Map.of("bobbin.service.open-files", "2"));
  private final Client client = node.client(Map.of());
  private final ExecutorFiles first = node.register(client);
  private final ExecutorFiles second = node.register(client);
  private final Range good = new Range(first.id(), 1, 0, 1);

  BundleIT() throws Exception {
    first.writeMap(1, 10, 0, 30);
  }

  @AfterEach
  void everyStreamHasEnded() {
    try (node) {
      await().untilAsserted(() -> assertThat(node.metric("Streams")).isZero());
    }
  }

  private Offer ask(int maxBytes, List<Range> ranges) throws Exception {
    return new PluginCalls(client).ask(maxBytes, ranges);
  }

  @Test
  void oneChunkHoldsRangesOfSeveralExecutorsAndMoreFilesThanStayOpen() throws Exception {
    List<Range> ranges = new ArrayList<>();
    List<byte[]> expected = new ArrayList<>();
    for (int map = 2; map < 40; map++) {
      ExecutorFiles executor = map % 3 == 0 ? first : second;
      List<byte[]> partitions = executor.writeMap(map, 5, map * map * 100, 0, 7, 9);
      ranges.add(new Range(executor.id(), map, 1, 4));
      expected.add(joined(partitions.subList(1, 4)));
    }
    Offer offer = ask(Integer.MAX_VALUE, ranges);
    assertThat(offer.lengths()).isEqualTo(expected.stream().map(bytes -> bytes.length).toList());
    assertThat(client.chunk(offer.stream(), 0)).isEqualTo(joined(expected));
    assertThat(node.metric("BlocksOut")).isEqualTo(ranges.size());
  }

  @Test
  void itEndsBeforeARangeThatItCannotServe() throws Exception {
    second.writeMap(2, 10);
    Files.delete(second.path(nameOf(2, "data")));
    Files.createSymbolicLink(second.path(nameOf(2, "data")), first.path(nameOf(1, "data")));
    for (Range bad :
        List.of(
            new Range("unknown", 1, 0, 1),
            new Range(second.id(), 1, 0, 1),
            new Range(second.id(), 2, 0, 1),
            new Range(first.id(), 1, 1, 2),
            new Range(first.id(), 1, 2, 4),
            new Range(first.id(), 1, -1, 1))) {
      assertThat(ask(100, List.of(bad, good)).lengths()).as("%s", bad).isEmpty();
      Offer offer = ask(100, List.of(good, bad, good));
      assertThat(offer.lengths()).as("%s", bad).containsExactly(10);
      assertThat(client.chunk(offer.stream(), 0)).hasSize(10);
    }
  }

  /** An index that has only just been written is not cached. */
  private void readAsSettled() throws Exception {
    Files.setLastModifiedTime(first.path(nameOf(1, "index")), FileTime.fromMillis(0));
    assertThat(client.chunk(ask(100, List.of(good)).stream(), 0)).hasSize(10);
  }

  @Test
  void aLaterAttemptThatUsesTheSameNumbersGetsItsOwnBytes() throws Exception {
    ExecutorFiles later = new ExecutorFiles(first.id(), second.dirs());
    byte[] expected = later.writeMap(1, 25).get(0);
    readAsSettled();
    client.register(later);
    assertThat(client.chunk(ask(100, List.of(good)).stream(), 0)).isEqualTo(expected);
  }

  @Test
  void aFileThatItsExecutorDeletesIsSoonServedNoMore() throws Exception {
    readAsSettled();
    Files.delete(first.path(nameOf(1, "data")));
    await()
        .until(
            () -> {
              Offer offer = ask(100, List.of(good));
              if (!offer.lengths().isEmpty()) {
                // A stream stays until it is read.
                client.chunk(offer.stream(), 0);
              }
              return offer.lengths().isEmpty();
            });
  }

  @Test
  void itEndsAtTheClientsLimit() throws Exception {
    assertThat(ask(9, List.of(good)).lengths()).isEmpty();
    Offer offer = ask(20, List.of(good, good, good));
    assertThat(offer.lengths()).containsExactly(10, 10);
    assertThat(client.chunk(offer.stream(), 0)).hasSize(20);
  }

  @Test
  void itHasAtMost4096Ranges() throws Exception {
    assertThatThrownBy(() -> ask(1 << 20, Collections.nCopies(4097, good)))
        .hasMessageContaining("at most 4096");
    Offer offer = ask(1 << 20, Collections.nCopies(4096, good));
    assertThat(client.chunk(offer.stream(), 0)).hasSize(40_960);
  }

  @Test
  void aFileThatIsReplacedAfterTheLookUpIsNotReadAtTheOldOffsets() throws Exception {
    Offer offer = ask(100, List.of(new Range(first.id(), 1, 2, 3)));
    first.writeMap(1, 20, 0, 20);
    client.fetch(first, "shuffle_0_1_0");
    assertThatThrownBy(() -> client.chunk(offer.stream(), 0)).hasCauseInstanceOf(IOException.class);
  }
}
