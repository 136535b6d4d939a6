package dev.bobbin.service.internal.front.spark;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.Message;
import dev.bobbin.service.internal.output.ForeignOutputs;
import dev.bobbin.service.internal.storage.cache.FileRange;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.function.Supplier;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import org.jspecify.annotations.Nullable;

/** Tells from its writer's checksum whether a block was damaged on the disk or on the network. */
record Diagnosis(FileRange block, Checksum recomputed, long written, long received)
    implements RpcWork {
  private static final int CAUSE = 17;
  private static final int DISK = 0;
  private static final int NETWORK = 1;
  private static final int UNKNOWN = 2;
  private static final int CHECKSUMS_AGREE = 3;
  private static final int UNSUPPORTED_ALGORITHM = 4;
  private static final int STEP_BYTES = 64 << 10;
  private static final Map<String, Supplier<Checksum>> ALGORITHMS =
      Map.of("ADLER32", Adler32::new, "CRC32", CRC32::new, "CRC32C", CRC32C::new);

  static RpcWork start(SparkExecutor executor, Fields request) {
    int shuffle = request.readInt();
    long map = request.readLong();
    int reducer = request.readInt();
    long received = request.readLong();
    String algorithm = request.readString();
    Supplier<Checksum> checksum = ALGORITHMS.get(algorithm);
    if (checksum == null) {
      return () -> cause(UNSUPPORTED_ALGORITHM);
    }
    try (FileRange checksums =
            executor.files().whole(executor.fileOfMap(shuffle, map, "checksum." + algorithm));
        ForeignOutputs outputs = new ForeignOutputs(executor.files())) {
      checksums.skip((long) reducer * Long.BYTES);
      long written = new Fields(checksums.peek(Long.BYTES)).readLong();
      FileRange block =
          outputs.open(new SparkMapOutput(executor, shuffle, map), reducer, reducer + 1);
      return new Diagnosis(block, checksum.get(), written, received);
    } catch (IOException | UncheckedIOException | StatusException e) {
      return () -> cause(UNKNOWN);
    }
  }

  @Override
  public @Nullable Message advance() throws IOException {
    if (block.remaining() > 0) {
      ByteBuffer bytes = ByteBuffer.allocate((int) Math.min(STEP_BYTES, block.remaining()));
      block.read(bytes);
      recomputed.update(bytes);
      return null;
    }
    return cause(
        recomputed.getValue() != written ? DISK : received != written ? NETWORK : CHECKSUMS_AGREE);
  }

  private static Message cause(int code) {
    return new Message().putByte(CAUSE).putByte(code);
  }

  @Override
  public void close() {
    block.close();
  }
}
