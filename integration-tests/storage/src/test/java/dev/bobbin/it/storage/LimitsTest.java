package dev.bobbin.it.storage;

import static dev.bobbin.block.StorageLevel.MEMORY_AND_DISK;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.storage.Shuffle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each stated limit gives a refusal that names it, and leaves nothing behind. */
class LimitsTest {
  private static final BlockId.Partition BLOCK = new BlockId.Partition(1, 0);
  private static final Shuffle<Integer, byte[]> SHUFFLE =
      Shuffle.of(1, 2, Codecs.INT, Codecs.BYTES);
  private static final int BUDGET = 8 << 20;

  @RegisterExtension
  final LocalApplication application =
      new LocalApplication(Map.of("bobbin.service.max-block-size", "16m"));

  private Executor executor;

  @BeforeEach
  void start() {
    executor = application.executor(1, BUDGET);
  }

  @ParameterizedTest
  @EnumSource
  void aCachedRecordMayTakeAnEighthOfTheBudgetAtAnyLevel(StorageLevel level) {
    assertThatThrownBy(
            () ->
                executor
                    .blocks()
                    .putValues(
                        BLOCK, level, Codecs.BYTES, List.of(new byte[BUDGET / 8]).iterator()))
        .hasMessageContaining("limit of 1,048,576 bytes")
        .hasMessageContaining("--executor-memory");
    application.assertHoldsNothing();
    assertThat(
            executor
                .blocks()
                .putValues(
                    BLOCK, level, Codecs.BYTES, List.of(new byte[BUDGET / 8 - 3]).iterator()))
        .isEmpty();
  }

  @Test
  void aShuffledRecordMayTakeAnEighthOfTheBudget() {
    assertThatThrownBy(
            () ->
                application.writeMaps(
                    executor, SHUFFLE, 1, (out, map) -> out.write(1, new byte[BUDGET / 8])))
        .hasMessageContaining("limit of 1,048,576 bytes");
  }

  @Test
  void partitionsAndMapsAreBounded() {
    assertThatThrownBy(() -> SHUFFLE.withPartitions(262_145))
        .hasMessageContaining("1 to 262144 partitions");
    assertThatThrownBy(() -> application.master().state().registerShuffle(1, 1_048_577))
        .hasMessageContaining("at most 1,048,576 maps");
  }

  @Test
  void aBlockWithoutEndIsRefusedAtTheNodesLimit() {
    byte[] noise = randomBytes(100_000, 1);
    assertThatThrownBy(
            () ->
                executor
                    .blocks()
                    .putValues(
                        BLOCK,
                        MEMORY_AND_DISK,
                        Codecs.BYTES,
                        Stream.generate(noise::clone).iterator()))
        .hasMessageContaining("rdd_1_0 is larger than the limit of 16,777,216 bytes")
        .hasMessageContaining("bobbin.service.max-block-size");
    assertThatThrownBy(
            () ->
                application.writeMaps(
                    executor,
                    SHUFFLE,
                    1,
                    (out, map) -> IntStream.range(0, 200).forEach(key -> out.write(key, noise))))
        .hasMessageContaining("shuffle_1_0_0.data is larger than the limit");
    application.assertHoldsNothing();
  }

  @Test
  void aBroadcastThatWouldNotFitIsRefusedBeforeItIsDecoded() {
    // It is small here, where its elements are one object.
    Codec<List<String>> codec = Codecs.list(Codecs.STRING);
    application
        .master()
        .blockManager()
        .putBroadcast(1, new ArrayList<>(Collections.nCopies(200_000, "category")), codec);
    assertThatThrownBy(() -> executor.blocks().getBroadcast(1, codec))
        .hasMessageContaining("as objects")
        .hasMessageContaining("the limit is 4,194,304");
  }
}
