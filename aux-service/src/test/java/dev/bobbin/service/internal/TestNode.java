package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.fileNamesUnder;
import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static dev.bobbin.protocol.testing.Fixtures.openFilesUnder;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.format.SegmentTable;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.rpc.Upload;
import dev.bobbin.protocol.internal.wire.CommitMapOutput;
import dev.bobbin.protocol.internal.wire.FetchShuffle;
import dev.bobbin.protocol.internal.wire.GetBlock;
import dev.bobbin.protocol.internal.wire.PutBlock;
import dev.bobbin.protocol.internal.wire.RemoveBlocks;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.testing.Ids;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.apache.hadoop.fs.FileUtil;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A running service with one application, and a client of it. After a test, it checks that no file
 * is left open.
 */
public final class TestNode implements BeforeEachCallback, AfterEachCallback {
  public static final int OPEN_FILES = 8;
  private static final int WINDOW = 256 << 10;

  private final Transport transport = new Transport("test", 1);
  private Path folder;
  private NodeServer server;
  private RpcClient client;

  @Override
  public void beforeEach(ExtensionContext context) throws IOException {
    folder = Files.createTempDirectory(Path.of("target").toAbsolutePath(), "node");
    server = new NodeServer(settings(0));
    Secret secret = Secret.random();
    server.applicationStarted(Ids.application(1).toString(), secret);
    actAs(Ids.container(1, 1, 1), secret);
  }

  @Override
  public void afterEach(ExtensionContext context) {
    client.close();
    server.close();
    await().until(() -> transport.buffersInUse() == 0);
    transport.close();
    assertThat(openFilesUnder(folder)).isEmpty();
    FileUtil.fullyDelete(folder.toFile());
  }

  public ServiceSettings settings(int port) {
    return new ServiceSettings(
        localDirs(),
        new InetSocketAddress(LOOPBACK, port),
        2,
        16,
        OPEN_FILES,
        64 << 10,
        1 << 30,
        0);
  }

  public NodeServer server() {
    return server;
  }

  public List<Path> localDirs() {
    return List.of(folder.resolve("disk 1"), folder.resolve("disk 2"));
  }

  public List<String> fileNames() {
    return fileNamesUnder(folder);
  }

  public Path fileOf(BlockId block) {
    return filesUnder(folder).stream()
        .filter(file -> file.endsWith(block.name()))
        .findAny()
        .orElseThrow();
  }

  public void actAs(Identity container, Secret secret) {
    if (client != null) {
      client.close();
    }
    client = new RpcClient(transport, container, secret, Duration.ofSeconds(30));
  }

  public Upload upload(BlockId block) {
    return client.upload(
        address(), Request.newBuilder().setPutBlock(PutBlock.newBuilder().setBlock(block.name())));
  }

  public long put(BlockId block, byte[] bytes) throws IOException {
    try (Upload upload = upload(block)) {
      upload.write(bytes);
      return upload.finish(bytes.length).getBlockStored().getLength();
    }
  }

  public byte[] get(BlockId block) throws IOException {
    try (Download download =
        client.download(
            address(),
            Request.newBuilder().setGetBlock(GetBlock.newBuilder().setBlock(block.name())),
            WINDOW)) {
      return download.readAllBytes();
    }
  }

  public void remove(RemoveBlocks.Builder request) {
    client.call(address(), Request.newBuilder().setRemoveBlocks(request));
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
        address(),
        Request.newBuilder()
            .setCommitMapOutput(
                CommitMapOutput.newBuilder()
                    .setShuffle(output.shuffle())
                    .setMap(output.map())
                    .setAttempt(output.attempt())
                    .setPartitions(partitions)
                    .addAllSpills(Arrays.stream(spills).map(BlockId::name).toList())));
  }

  /** Returns each output's text in the range of partitions. */
  public List<String> fetch(int partitions, int start, int end, BlockId.ShuffleData... outputs)
      throws IOException {
    FetchShuffle.Builder fetch =
        FetchShuffle.newBuilder()
            .setShuffle(outputs[0].shuffle())
            .setPartitions(partitions)
            .setStartPartition(start)
            .setEndPartition(end);
    Arrays.stream(outputs)
        .forEach(output -> fetch.addMaps(output.map()).addAttempts(output.attempt()));
    List<String> texts = new ArrayList<>();
    try (Download download =
        client.download(address(), Request.newBuilder().setFetchShuffle(fetch), WINDOW)) {
      while (download.hasMore()) {
        SegmentHeader header = SegmentHeader.read(download);
        assertThat(header.map()).isEqualTo(outputs[texts.size()].map());
        texts.add(new String(download.readNBytes((int) header.length()), US_ASCII));
      }
    }
    return texts;
  }

  private Address address() {
    return new Address(LOOPBACK, server.port());
  }
}
