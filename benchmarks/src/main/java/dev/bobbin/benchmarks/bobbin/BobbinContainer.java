package dev.bobbin.benchmarks.bobbin;

import static java.util.Objects.requireNonNull;

import dev.bobbin.benchmarks.work.Blocks;
import dev.bobbin.benchmarks.work.CachedRow;
import dev.bobbin.benchmarks.work.Commands;
import dev.bobbin.benchmarks.work.MapRecords;
import dev.bobbin.block.BlockId;
import dev.bobbin.block.StorageLevel;
import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.executor.internal.ContainerBlockManager;
import dev.bobbin.executor.internal.ContainerStorage;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.storage.BlockManager;
import dev.bobbin.storage.MapOutputWriter;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.jspecify.annotations.Nullable;

/** A master and an executor of two cores, at default settings, used through the storage API. */
final class BobbinContainer implements Commands.Handler {
  private @Nullable MasterServer master;
  private @Nullable BlockManager blocks;
  private @Nullable MapRecords records;
  private List<CachedRow> rows = List.of();
  private int lastId = 1000;

  private BobbinContainer() {}

  public static void main(String[] args) {
    Commands.serve(new BobbinContainer());
  }

  @Override
  public long[] run(String command, List<String> arguments) throws Exception {
    IntUnaryOperator number = index -> Integer.parseInt(arguments.get(index));
    return switch (command) {
      case "start" ->
          start(
              Path.of(arguments.get(0)),
              Secret.of(HexFormat.of().parseHex(arguments.get(1))),
              number.applyAsInt(2),
              BobbinNode.APPLICATIONS.get(number.applyAsInt(3)));
      case "store" -> store(Blocks.parse(arguments.get(0)));
      case "fetch" -> fetch(Blocks.parse(arguments.get(0)), number.applyAsInt(1), Blocks.THREADS);
      case "flood" -> fetch(Blocks.parse(arguments.get(0)), Blocks.SAMPLED, number.applyAsInt(1));
      case "write" -> write(number.applyAsInt(0), number.applyAsInt(1));
      case "get" -> get(number.applyAsInt(0), number.applyAsInt(1));
      case "put", "read" ->
          cache(
              command.equals("put"),
              number.applyAsInt(0),
              arguments.get(1).equals("kryo")
                  ? Codecs.kryo(CachedRow.class)
                  : BenchmarkCodecs.Rows.TYPED);
      default -> throw new IllegalArgumentException(command);
    };
  }

  private long[] start(Path folder, Secret secret, int port, ApplicationId application) {
    Configuration conf = new Configuration();
    conf.setInt(Settings.EXECUTOR_CORES.key(), Blocks.THREADS);
    BiFunction<Integer, Address, ContainerEnvironment> environment =
        (container, masterAddress) ->
            new ContainerEnvironment(
                Identity.of(
                    ContainerId.newContainerId(
                        ApplicationAttemptId.newInstance(application, 1), container)),
                secret,
                masterAddress,
                new Address("127.0.0.1", port),
                List.of(folder));
    master =
        new MasterServer(environment.apply(1, new Address("", 0)), conf, request -> Reply.ok());
    blocks =
        new ContainerBlockManager(
            ContainerStorage.open(environment.apply(2, master.address()), conf));
    return new long[0];
  }

  private long[] store(Blocks shape) throws Exception {
    Shuffle<Boolean, ByteBuffer> shuffle =
        Shuffle.of(shape.shuffle(), shape.reducers(), Codecs.BOOLEAN, new BenchmarkCodecs.Chunks());
    master().state().registerShuffle(shuffle.id(), shape.maps());
    int chunk = Math.min(shape.bytes(), BenchmarkCodecs.Chunks.MAX_BYTES);
    return Commands.timed(
        1,
        shape.maps(),
        map -> {
          try (MapOutputWriter<Boolean, ByteBuffer> out = blocks().writer(shuffle, map, 0)) {
            for (int reducer = 0; reducer < shape.reducers(); reducer++) {
              for (int offset = 0; offset < shape.bytes(); offset += chunk) {
                out.write(reducer, true, shape.block(map, reducer).slice(offset, chunk));
              }
            }
            return out.commit() ? 1 : 0;
          }
        });
  }

  private long[] fetch(Blocks shape, int stride, int threads) throws Exception {
    return Commands.timed(
        threads,
        shape.reducers(),
        reducer -> {
          long sum = 0;
          for (Pair<Boolean, ByteBuffer> record :
              blocks()
                  .reader(
                      Shuffle.of(
                          shape.shuffle(),
                          shape.reducers(),
                          Codecs.BOOLEAN,
                          new BenchmarkCodecs.Chunks()),
                      reducer)
                  .records()) {
            sum += Blocks.sum(record.value(), record.value().limit(), stride);
          }
          return Blocks.weight(reducer) * sum;
        });
  }

  private long[] write(int count, int partitions) {
    if (records == null) {
      records = new MapRecords(count);
    }
    Shuffle<Long, byte[]> shuffle = Shuffle.of(++lastId, partitions, Codecs.LONG, Codecs.BYTES);
    master().state().registerShuffle(shuffle.id(), 1);
    long start = System.nanoTime();
    try (MapOutputWriter<Long, byte[]> out = blocks().writer(shuffle, 0, 0)) {
      for (int i = 0; i < count; i++) {
        out.write(records.keys[i], records.values[i]);
      }
      out.commit();
    }
    long nanos = System.nanoTime() - start;
    long digest =
        blocks().reader(shuffle, 0).partitions(0, partitions).records().stream()
            .mapToLong(record -> MapRecords.digest(record.key(), record.value()))
            .sum();
    master().remove(BlockGroup.shuffle(shuffle.id()));
    return new long[] {nanos, digest};
  }

  private long[] get(int gets, int threads) throws Exception {
    BlockManager manager = blocks();
    BlockId.Partition[] ids =
        IntStream.range(0, CachedRow.BLOCKS)
            .mapToObj(partition -> new BlockId.Partition(0, partition))
            .toArray(BlockId.Partition[]::new);
    for (BlockId.Partition id : ids) {
      manager.putValues(
          id, StorageLevel.MEMORY_ONLY, Codecs.INT, List.of(id.partition()).iterator());
    }
    return Commands.timed(
        threads,
        threads,
        thread -> {
          long sum = 0;
          for (int get = 0; get < gets; get++) {
            try (Records<Integer> block =
                manager.getValues(ids[get % CachedRow.BLOCKS], Codecs.INT).orElseThrow()) {
              sum += block.next();
            }
          }
          return sum;
        });
  }

  private long[] cache(boolean timePut, int count, Codec<CachedRow> codec) {
    if (rows.isEmpty()) {
      rows = CachedRow.generate(count);
    }
    BlockId.Partition block = new BlockId.Partition(++lastId, 0);
    long start = System.nanoTime();
    blocks().putValues(block, StorageLevel.MEMORY_ONLY_SER, codec, rows.iterator());
    long put = System.nanoTime();
    long digest = CachedRow.digest(blocks().getValues(block, codec).orElseThrow());
    long read = System.nanoTime();
    master().remove(BlockGroup.dataset(block.dataset()));
    return new long[] {timePut ? put - start : read - put, digest};
  }

  private MasterServer master() {
    return requireNonNull(master);
  }

  private BlockManager blocks() {
    return requireNonNull(blocks);
  }
}
