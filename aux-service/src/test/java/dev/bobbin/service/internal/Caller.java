package dev.bobbin.service.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.format.SegmentTable;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.rpc.Payload;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.rpc.Upload;
import dev.bobbin.protocol.internal.wire.CheckOutputs;
import dev.bobbin.protocol.internal.wire.CommitMapOutput;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.protocol.internal.wire.GetBlock;
import dev.bobbin.protocol.internal.wire.MissingOutputs;
import dev.bobbin.protocol.internal.wire.PutBlock;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;

/** One container's plain calls to a node. Nothing is tried twice. */
public record Caller(RpcClient client, Address node) implements AutoCloseable {
  private static final int WINDOW = 256 << 10;

  public Upload upload(BlockId block) {
    return client.upload(
        node, Request.newBuilder().setPutBlock(PutBlock.newBuilder().setBlock(block.name())));
  }

  public long put(BlockId block, byte[] bytes) throws IOException {
    try (Upload upload = upload(block)) {
      upload.write(bytes);
      return upload.finish(bytes.length).getBlockStored().getLength();
    }
  }

  /** Sends a range of a block that comes in parts. */
  public void putPart(BlockId block, BlockId upload, byte[] whole, int start, int end) {
    try (Payload part = client.newPayload(2 * whole.length)) {
      part.add(whole, start, end - start);
      PutBlock.Builder put =
          PutBlock.newBuilder().setBlock(block.name()).setUpload(upload.name()).setOffset(start);
      client.await(
          client.send(
              node,
              Request.newBuilder().setPutBlock(put),
              part,
              UploadEnd.newBuilder().setMore(end < whole.length).setLength(end)),
          node);
    }
  }

  public Download download(BlockId block) {
    return client.download(
        node,
        Request.newBuilder().setGetBlock(GetBlock.newBuilder().setBlock(block.name())),
        WINDOW);
  }

  public byte[] get(BlockId block) throws IOException {
    try (Download download = download(block)) {
      return download.readAllBytes();
    }
  }

  public void remove(RemoveBlocks.Builder request) {
    client.call(node, Request.newBuilder().setRemoveBlocks(request));
  }

  /** Puts a spill with this text in each partition. */
  public BlockId spill(String... partitions) throws IOException {
    BlockId spill = new BlockId.TempShuffle(UUID.randomUUID());
    try (Upload upload = upload(spill)) {
      upload.write(String.join("", partitions).getBytes(US_ASCII));
      long length = upload.written();
      SegmentTable.write(Arrays.stream(partitions).mapToLong(String::length).toArray(), upload);
      upload.finish(length);
    }
    return spill;
  }

  public void commit(BlockId.ShuffleData output, int partitions, BlockId... spills) {
    client.call(
        node,
        Request.newBuilder()
            .setCommitMapOutput(
                CommitMapOutput.newBuilder()
                    .setShuffle(output.shuffle())
                    .setMap(output.map())
                    .setAttempt(output.attempt())
                    .setPartitions(partitions)
                    .addAllSpills(Arrays.stream(spills).map(BlockId::name).toList())));
  }

  public MissingOutputs check(int partitions, BlockId.ShuffleData... outputs) {
    CheckOutputs.Builder check =
        CheckOutputs.newBuilder().setShuffle(outputs[0].shuffle()).setPartitions(partitions);
    Arrays.stream(outputs)
        .forEach(output -> check.addMaps(output.map()).addAttempts(output.attempt()));
    return client.call(node, Request.newBuilder().setCheckOutputs(check)).getMissingOutputs();
  }

  public Download startFetch(int partitions, int start, int end, BlockId.ShuffleData... outputs) {
    FetchShuffle.Builder fetch =
        FetchShuffle.newBuilder()
            .setShuffle(outputs[0].shuffle())
            .setPartitions(partitions)
            .setStartPartition(start)
            .setEndPartition(end);
    Arrays.stream(outputs)
        .forEach(output -> fetch.addMaps(output.map()).addAttempts(output.attempt()));
    return client.download(node, Request.newBuilder().setFetchShuffle(fetch), WINDOW);
  }

  /** Returns each output's text in the range of partitions. */
  public List<String> fetch(int partitions, int start, int end, BlockId.ShuffleData... outputs)
      throws IOException {
    try (Download download = startFetch(partitions, start, end, outputs)) {
      Map<Integer, String> texts = textsOf(download);
      assertThat(texts).hasSameSizeAs(outputs);
      return Arrays.stream(outputs).map(output -> texts.get(output.map())).toList();
    }
  }

  /** Reads the answer to a fetch, by map. */
  public static Map<Integer, String> textsOf(Download answer) throws IOException {
    Map<Integer, String> texts = new HashMap<>();
    Queue<SegmentHeader> announced = new ArrayDeque<>();
    while (answer.hasMore()) {
      SegmentHeader last = SegmentHeader.read(answer);
      announced.add(last);
      for (SegmentHeader header; !last.moreFollow() && (header = announced.poll()) != null; ) {
        texts.merge(
            header.map(),
            new String(answer.readNBytes((int) header.length()), US_ASCII),
            String::concat);
      }
    }
    return texts;
  }

  @Override
  public void close() {
    client.close();
  }
}
