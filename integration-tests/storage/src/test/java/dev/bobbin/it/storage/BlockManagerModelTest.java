package dev.bobbin.it.storage;

import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codecs;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.storage.BlockManager;
import dev.bobbin.storage.Records;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Random puts, gets, removals and lost executors across nodes. A block's contents change each time
 * that its dataset is removed, so a copy that outlived a removal would show.
 */
class BlockManagerModelTest {
  private static final long BUDGET = 1 << 20;
  private static final int DATASETS = 3;
  private static final List<StorageLevel> LEVELS = List.of(StorageLevel.values());

  @RegisterExtension final LocalApplication application = new LocalApplication();

  private final List<Executor> executors = new ArrayList<>();
  private final int[] generations = new int[DATASETS];

  /**
   * Blocks that may exist, and of those the ones that must: their level has disk, and no executor
   * has died since.
   */
  private final Set<BlockId.Partition> possible = ConcurrentHashMap.newKeySet();

  private final Set<BlockId.Partition> certain = ConcurrentHashMap.newKeySet();

  @BeforeEach
  void startExecutors() {
    IntStream.of(1, 1, 2).forEach(node -> executors.add(application.executor(node, BUDGET)));
  }

  @ParameterizedTest(name = "seed {0}")
  @ValueSource(longs = {1, 2, 3, 4, 5, 6})
  void everyAnswerAgreesWithTheModel(long seed) {
    Random random = new Random(seed);
    for (int step = 0; step < 300; step++) {
      int which = random.nextInt(executors.size());
      switch (random.nextInt(40)) {
        case 0, 1 -> remove(random.nextInt(DATASETS));
        case 2 ->
            executors
                .set(which, application.executor(1 + random.nextInt(3), BUDGET))
                .blocks()
                .close();
        case 3 -> {
          application.kill(
              executors.set(which, application.executor(1 + random.nextInt(3), BUDGET)));
          certain.removeIf(block -> application.master().state().locationsOf(block).isEmpty());
        }
        default -> use(executors.get(which).blocks(), random.nextInt(DATASETS), random);
      }
    }
    removeAllAndFindNothing();
  }

  @Test
  void manyThreadsAgreeWithItToo() {
    List<ReadWriteLock> inUse =
        Stream.<ReadWriteLock>generate(ReentrantReadWriteLock::new).limit(DATASETS).toList();
    inParallel(
        9,
        thread -> {
          Random random = new Random(thread);
          for (int step = 0; step < 150; step++) {
            int dataset = random.nextInt(DATASETS);
            // A dataset is removed once nobody uses it, though its blocks may be on their way to
            // disk.
            boolean removal = random.nextInt(25) == 0;
            Lock lock = removal ? inUse.get(dataset).writeLock() : inUse.get(dataset).readLock();
            lock.lock();
            try {
              if (removal) {
                remove(dataset);
              } else {
                use(executors.get(thread % executors.size()).blocks(), dataset, random);
              }
            } finally {
              lock.unlock();
            }
          }
        });
    removeAllAndFindNothing();
  }

  private void use(BlockManager blocks, int dataset, Random random) {
    BlockId.Partition block = new BlockId.Partition(dataset, random.nextInt(5));
    StorageLevel level =
        LEVELS.get(
            new Random(31L * generations[dataset] + block.name().hashCode())
                .nextInt(LEVELS.size()));
    List<String> rows =
        new Random(100L * generations[dataset] + 10L * dataset + block.partition())
            .longs(List.of(0, 100, 2000, 5000, 40_000).get(block.partition()))
            .mapToObj(Long::toString)
            .toList();
    boolean mustExist = certain.contains(block);
    switch (random.nextInt(6)) {
      case 0 -> {
        possible.add(block);
        blocks
            .putValues(block, level, Codecs.STRING, rows.iterator())
            .ifPresent(
                handedBack -> {
                  assertThat(level.usesDisk()).isFalse();
                  assertThat(handedBack.stream().toList()).isEqualTo(rows);
                });
        noteStored(block, level);
      }
      case 1 -> {
        possible.add(block);
        Records<String> records =
            blocks.getOrCompute(
                block,
                level,
                Codecs.STRING,
                () -> {
                  assertThat(mustExist).as("%s at %s is computed again", block, level).isFalse();
                  return rows.iterator();
                });
        assertThat(records.stream().toList()).isEqualTo(rows);
        noteStored(block, level);
      }
      case 2 ->
          assertThatThrownBy(
                  () ->
                      blocks
                          .putValues(
                              block,
                              level,
                              Codecs.STRING,
                              Stream.concat(rows.stream(), Stream.of((String) null)).iterator())
                          .ifPresent(handedBack -> handedBack.forEachRemaining(row -> {})))
              .hasMessage("A record cannot be null");
      case 3 -> blocks.getValues(block, Codecs.STRING).ifPresent(Records::close);
      default ->
          blocks
              .getValues(block, Codecs.STRING)
              .ifPresentOrElse(
                  records -> {
                    assertThat(records.stream().toList()).isEqualTo(rows);
                    assertThat(possible).contains(block);
                  },
                  () -> assertThat(mustExist).as("%s at %s is missing", block, level).isFalse());
    }
  }

  private void noteStored(BlockId.Partition block, StorageLevel level) {
    if (level.usesDisk()) {
      certain.add(block);
    }
  }

  private void remove(int dataset) {
    application.master().remove(BlockGroup.dataset(dataset));
    generations[dataset]++;
    possible.removeIf(block -> block.dataset() == dataset);
    certain.removeIf(block -> block.dataset() == dataset);
  }

  private void removeAllAndFindNothing() {
    IntStream.range(0, DATASETS).forEach(this::remove);
    application.assertHoldsNothing();
  }
}
