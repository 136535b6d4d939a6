package dev.bobbin.service.internal;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.inParallel;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.awaitility.Awaitility.await;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Download;
import dev.bobbin.protocol.internal.rpc.RpcClient;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.protocol.testing.Ids;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("heavy")
class SoakTest {
  private static final int APPLICATIONS = 20;
  private static final int PARTITIONS = 16;
  private static final int READERS = 50;

  @TempDir Path folder;

  private final Transport transport = new Transport("test", 2, new Configuration(false));
  private final LongAdder fetches = new LongAdder();
  private final LongAdder repeated = new LongAdder();
  private BufferedReader answers;
  private PrintWriter events;

  @Test
  void sixtyFourMegabytesServeTwoThousandConnectionsAndAHundredThousandOutputs() throws Exception {
    Path log = folder.resolve("log");
    Process service =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx64m",
                "-XX:MaxDirectMemorySize=64m",
                "-XX:+ExitOnOutOfMemoryError",
                "-cp",
                System.getProperty("java.class.path"),
                SmallService.class.getName(),
                folder.toString())
            .redirectError(log.toFile())
            .start();
    try (transport) {
      answers = service.inputReader(UTF_8);
      events = new PrintWriter(service.outputWriter(UTF_8), true);
      // Loads the classes and starts the threads.
      run(100, 20, 5, Duration.ofSeconds(5));
      SmallService.Usage before = awaitEmpty();

      SmallService.Usage peak = run(0, 5000, 100, Duration.ofMinutes(5));

      SmallService.Usage after = awaitEmpty();
      System.out.println("before " + before + "\npeak " + peak + "\nafter " + after);
      System.out.println(fetches + " fetches, " + repeated + " repeated");
      assertThat(repeated.sum()).isLessThan(fetches.sum() / 100);
      assertThat(peak.connections()).isEqualTo(2000);
      assertThat(after.descriptors()).isEqualTo(before.descriptors());
      assertThat(after.heap()).isLessThan(before.heap() + (2 << 20));
      assertThat(after.buffers()).isZero();
      assertThat(after.direct() - after.pool())
          .isLessThan(before.direct() - before.pool() + (1 << 20));
      // Netty keeps an empty page of each size that it has used, and with it that page's chunk.
      assertThat(after.pool()).isLessThan(24 << 20);
      assertThat(Files.readString(log)).doesNotContain("OutOfMemory", "OutOfDirectMemory");
    } finally {
      service.destroyForcibly().waitFor();
    }
  }

  /** Returns the usage at the end, while every connection is still open. */
  private SmallService.Usage run(int firstApplication, int maps, int containers, Duration time)
      throws IOException {
    List<Caller> callers = new ArrayList<>();
    for (int application = firstApplication + 1;
        application <= firstApplication + APPLICATIONS;
        application++) {
      Address node = new Address(LOOPBACK, (int) tell("+" + Ids.application(application)).port());
      for (int container = 1; container <= containers; container++) {
        callers.add(
            new Caller(
                new RpcClient(
                    transport,
                    Ids.container(application, 1, container),
                    TestNode.SECRET,
                    Duration.ofMinutes(2)),
                node));
      }
    }
    inParallel(
        APPLICATIONS,
        application ->
            assertThatCode(
                    () -> {
                      for (int map = 0; map < maps; map++) {
                        Caller writer = callers.get(application * containers + map % containers);
                        writer.commit(
                            new BlockId.ShuffleData(0, map, 0),
                            PARTITIONS,
                            writer.spill(
                                Collections.nCopies(PARTITIONS, text(map)).toArray(String[]::new)));
                      }
                    })
                .doesNotThrowAnyException());

    long end = System.nanoTime() + time.toNanos();
    inParallel(
        READERS,
        reader ->
            assertThatCode(
                    () -> {
                      List<Caller> own =
                          IntStream.range(0, callers.size())
                              .filter(index -> index % READERS == reader)
                              .mapToObj(callers::get)
                              .toList();
                      Random random = new Random(reader);
                      while (System.nanoTime() - end < 0) {
                        fetchOnAll(own, maps, random);
                      }
                    })
                .doesNotThrowAnyException());
    SmallService.Usage peak = tell("");

    callers.forEach(Caller::close);
    for (int application = firstApplication + 1;
        application <= firstApplication + APPLICATIONS;
        application++) {
      tell("-" + Ids.application(application));
    }
    return peak;
  }

  private void fetchOnAll(List<Caller> callers, int maps, Random random) throws IOException {
    int count = Math.min(maps, 200);
    int first = random.nextInt(maps - count + 1);
    int partition = random.nextInt(PARTITIONS);
    BlockId.ShuffleData[] outputs =
        IntStream.range(first, first + count)
            .mapToObj(map -> new BlockId.ShuffleData(0, map, 0))
            .toArray(BlockId.ShuffleData[]::new);
    List<Download> open =
        callers.stream()
            .map(caller -> caller.startFetch(PARTITIONS, partition, partition + 1, outputs))
            .toList();
    List<Caller> again = new ArrayList<>();
    for (int i = 0; i < callers.size(); i++) {
      try (Download answer = open.get(i)) {
        assertThat(Caller.textsOf(answer).entrySet())
            .hasSize(count)
            .allMatch(entry -> entry.getValue().equals(text(entry.getKey())));
        fetches.increment();
      } catch (StatusException e) {
        // What a real client answers by coming back.
        assertThat(e.status()).as(e.getMessage()).isIn(Status.BUSY, Status.UNAVAILABLE);
        repeated.increment();
        again.add(callers.get(i));
      }
    }
    if (!again.isEmpty()) {
      fetchOnAll(again, maps, random);
    }
  }

  private SmallService.Usage awaitEmpty() throws IOException {
    await()
        .atMost(Duration.ofMinutes(3))
        .pollInterval(Duration.ofSeconds(1))
        .until(
            () ->
                folder.resolve("bobbin").toFile().list().length == 0
                    && tell("").connections() == 0);
    return tell("");
  }

  private SmallService.Usage tell(String event) throws IOException {
    events.println(event);
    String answer = answers.readLine();
    assertThat(answer).as(Files.readString(folder.resolve("log"))).isNotNull();
    return SmallService.Usage.parse(answer);
  }

  private static String text(int map) {
    return (map + " ").repeat(50);
  }
}
