package dev.bobbin.executor.internal;

import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.executor.internal.broadcast.Broadcasts;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.executor.internal.cluster.Counter;
import dev.bobbin.executor.internal.format.BlockFormat;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.executor.internal.shuffle.MapWriter;
import dev.bobbin.executor.internal.shuffle.PartitionBytes;
import dev.bobbin.executor.internal.shuffle.ReadObserver;
import dev.bobbin.executor.internal.shuffle.ReduceReader;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.wire.MapOutput;
import dev.bobbin.storage.BlockManager;
import dev.bobbin.storage.MapOutputWriter;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleReader;
import dev.bobbin.storage.StorageStatus;
import java.io.InputStream;
import java.util.Iterator;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;

/** Implements the storage API for a container that runs none of the stage runner's tasks. */
public final class ContainerBlockManager implements BlockManager {
  private final ContainerStorage storage;
  private final Membership membership;
  private final Encoding encoding;
  private final AtomicBoolean closed = new AtomicBoolean();

  /** Opens the BlockManager of this container, for {@link BlockManager#open}. */
  public static final class Provider implements BlockManager.Provider {
    @Override
    public BlockManager open(Configuration conf) {
      Address master = ContainerEnvironment.masterOfThisContainer();
      return new ContainerBlockManager(
          ContainerStorage.open(ContainerEnvironment.ofThisContainer(conf), master, conf));
    }
  }

  /** Joins the application. Closing this closes the storage too. */
  public ContainerBlockManager(ContainerStorage storage) {
    this.storage = storage;
    encoding = storage.shuffles().encoding();
    membership = storage.join(0, Membership.REFUSE_ALL);
  }

  @Override
  public <T> Optional<Records<T>> putValues(
      BlockId.Partition block, StorageLevel level, Codec<T> codec, Iterator<T> values) {
    return storage.cache().put(block, level, new BlockFormat.Values<>(codec, encoding), values);
  }

  @Override
  public <T> Optional<Records<T>> getValues(BlockId.Partition block, Codec<T> codec) {
    return storage.cache().get(block, new BlockFormat.Values<>(codec, encoding));
  }

  @Override
  public <T> Records<T> getOrCompute(
      BlockId.Partition block,
      StorageLevel level,
      Codec<T> codec,
      Supplier<? extends Iterator<T>> compute) {
    BlockFormat<T> format = new BlockFormat.Values<>(codec, encoding);
    return storage.cache().getOrCompute(block, level, format, compute);
  }

  @Override
  public boolean putBytes(BlockId.Partition block, StorageLevel level, InputStream bytes) {
    Records<byte[]> chunks = BlockFormat.Bytes.chunks(bytes, () -> {});
    Optional<Records<byte[]>> declined =
        storage.cache().put(block, level, new BlockFormat.Bytes(encoding), chunks);
    declined.ifPresent(Records::close);
    return declined.isEmpty();
  }

  @Override
  public Optional<InputStream> getBytes(BlockId.Partition block) {
    return storage.cache().get(block, new BlockFormat.Bytes(encoding)).map(BlockFormat.Bytes::join);
  }

  @Override
  public <K, V> MapOutputWriter<K, V> writer(Shuffle<K, V> shuffle, int map, int attempt) {
    class CommittingWriter extends MapWriter<K, V> implements MapOutputWriter<K, V> {
      CommittingWriter() {
        super(storage.shuffles(), shuffle, map, attempt, null);
      }

      @Override
      public boolean commit() {
        MapOutput output = finish().toBuilder().setCombined(shuffle.combiner().isPresent()).build();
        boolean chosen = storage.master().commit(output);
        if (!chosen) {
          discard(output);
        }
        return chosen;
      }
    }
    return new CommittingWriter();
  }

  @Override
  public <K, V> ShuffleReader<K, V> reader(Shuffle<K, V> shuffle, int partition) {
    return new ReduceReader<>(storage.shuffles(), shuffle, partition, ReadObserver.NONE, () -> {});
  }

  @Override
  public long[] partitionBytes(Shuffle<?, ?> shuffle) {
    return PartitionBytes.of(storage.shuffles(), shuffle);
  }

  @Override
  public <T> void putBroadcast(int id, T value, Codec<T> codec) {
    long bytes = storage.broadcasts().put(id, out -> Broadcasts.serialize(value, codec, out));
    storage.counters().add(Counter.BROADCAST_BYTES, bytes);
  }

  @Override
  public <T> T getBroadcast(int id, Codec<T> codec) {
    try (Broadcasts.Pinned<T> pinned = storage.broadcasts().get(id, codec)) {
      return pinned.value();
    }
  }

  @Override
  public StorageStatus status() {
    storage.reporter().flush();
    return storage.master().status();
  }

  @Override
  public void close() {
    if (!closed.getAndSet(true)) {
      membership.close();
      storage.close();
    }
  }
}
