package dev.bobbin.it;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.bobbin.block.StorageLevel;
import dev.bobbin.testing.BobbinCluster;
import dev.bobbin.testing.BobbinExtension;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The examples on far more data than two executors of 256 MiB hold, with YARN policing their
 * memory.
 */
@ExtendWith({BobbinExtension.class, NothingLeft.class})
class LargeDataIT {
  private static final long MEGABYTE = 1_000_000;

  /** An input, and what coreutils make of it. */
  private record Case(Path input, Path expected) {}

  @TempDir static Path inputs;
  @TempDir Path folder;
  private final Bobbin bobbin;
  private List<String> advice;

  LargeDataIT(BobbinCluster cluster) {
    bobbin = Bobbin.on(cluster);
  }

  @ParameterizedTest
  @EnumSource(names = "OFF_HEAP_2")
  void sortEqualsCoreutils(StorageLevel level) throws Exception {
    sort(200 * MEGABYTE, level);
  }

  @Tag("heavy")
  @ParameterizedTest
  @EnumSource
  void sortOfTwoGigabytesEqualsCoreutilsAtEveryLevel(StorageLevel level) throws Exception {
    sort(2000 * MEGABYTE, level);
  }

  @Test
  void wordCountEqualsCoreutils() throws Exception {
    wordCount(2_000_000);
  }

  @Tag("heavy")
  @Test
  void wordCountOfTwentyMillionDistinctWordsEqualsCoreutils() throws Exception {
    wordCount(20_000_000);
  }

  @Tag("heavy")
  @Test
  void sortTakesLinesThatTurnFromTinyToNearlyTheLimitAndRefusesALongerOne() throws Exception {
    Random random = new Random(3);
    Case text =
        prepare(
            "skewed",
            "sort",
            out -> {
              for (int line = 0; line < 500_040; line++) {
                out.print(word(random, line < 500_000 ? 1 : 5_500_000) + "\n");
              }
            });
    run("sort", text.input(), "--partitions", 2);
    assertThat(shell("cat out/part-* | cmp - \"$1\"", text.expected())).isEmpty();

    Path tooLong = Files.writeString(folder.resolve("long"), "short\n" + "x".repeat(100_000_000));
    assertThat(
            bobbin
                .start(
                    "run",
                    "sort",
                    tooLong,
                    "--executor-memory",
                    "256m",
                    "--conf",
                    "bobbin.task.tries=1")
                .exitsWith(1)
                .err())
        .contains("long, line 2", "larger than the limit")
        .doesNotContain("OutOfMemoryError");
  }

  @Tag("heavy")
  @Test
  void pageRankTakesAVertexWithMoreLinksThanFitInMemory() throws Exception {
    int leaves = 1_500_000;
    Path edges = folder.resolve("star");
    try (PrintWriter out = new PrintWriter(Files.newBufferedWriter(edges))) {
      IntStream.range(0, leaves + 1000)
          .forEach(leaf -> out.print("hub leaf-number-" + leaf % leaves + "\n"));
    }
    run("pagerank", edges, "--iterations", 1);
    double start = 1.0 / (leaves + 1);
    double hub = (0.15 + 0.85 * leaves * start) * start;
    List<String[]> ranks =
        shell("cut -f2 out/part-* | sort -g | uniq -c")
            .lines()
            .map(line -> line.strip().split(" ", -1))
            .toList();
    assertThat(ranks).extracting(row -> Integer.valueOf(row[0])).containsExactly(1, leaves);
    assertThat(Double.parseDouble(ranks.get(0)[1])).isCloseTo(hub, withinPercentage(1e-7));
    assertThat(Double.parseDouble(ranks.get(1)[1]))
        .isCloseTo(hub + 0.85 * start / leaves, withinPercentage(1e-7));
  }

  private void sort(long bytes, StorageLevel level) throws Exception {
    Random random = new Random(1);
    Case text =
        prepare(
            "lines" + bytes,
            "sort",
            out -> {
              for (long line = 0; line < bytes / 100; line++) {
                out.print(word(random, random.nextInt(199)) + "\n");
              }
            });
    Map<String, Long> report =
        run("sort", text.input(), "--level", level.name().toLowerCase(Locale.ROOT));
    assertThat(shell("cat out/part-* | cmp - \"$1\"", text.expected())).isEmpty();
    assertThat(report.get("spills")).isPositive();
    if (level.usesMemory()) {
      assertThat(advice).anyMatch(line -> line.contains("In the cache 'lines'"));
    }
    if (level.usesDisk()) {
      assertThat(report.get("replicas"))
          .isEqualTo((level.copies() - 1) * report.get("cacheMisses"));
    }
    if (level == StorageLevel.MEMORY_AND_DISK) {
      assertThat(report.get("evictions")).isPositive();
    }
  }

  private void wordCount(int distinct) throws Exception {
    Case text =
        prepare(
            "words" + distinct,
            "tr ' ' '\\n' | sort | uniq -c | awk '{ print $2 \"\\t\" $1 }' | sort",
            out -> {
              for (long i = 0; i < distinct + distinct / 4; i++) {
                out.print(
                    Long.toString(i % distinct * 2_654_435_761L, 36) + (i % 10 == 9 ? "\n" : " "));
              }
            });
    assertThat(run("wordcount", text.input()).get("spills")).isPositive();
    assertThat(shell("sort out/part-* | cmp - \"$1\"", text.expected())).isEmpty();
  }

  /**
   * Returns the job's counters. An executor that ran out of memory, or was killed, would have a
   * task run again.
   */
  private Map<String, Long> run(Object... job) throws Exception {
    Path report = folder.resolve("report.json");
    Bobbin.Run run =
        bobbin.succeeds(
            Stream.of(
                    List.of("run"),
                    List.of(job),
                    List.of(
                        "--executors",
                        2,
                        "--executor-memory",
                        "256m",
                        // The optimizing compiler needs memory of its own, which must fit too.
                        "--conf",
                        "bobbin.java-options=-XX:TieredStopAtLevel=4",
                        "--out",
                        folder.resolve("out"),
                        "--report",
                        report))
                .flatMap(List::stream)
                .toArray());
    assertThat(run.err()).doesNotContain("Executor ");
    advice = run.err().lines().filter(line -> line.startsWith("Advice: ")).toList();
    assertThat(Bobbin.counters(report)).as(run::err).containsEntry("tasksRerun", 0L);
    return Bobbin.counters(report);
  }

  private Case prepare(String name, String pipeline, Consumer<PrintWriter> contents)
      throws Exception {
    Case text = new Case(inputs.resolve(name), inputs.resolve(name + ".expected"));
    if (!Files.exists(text.expected())) {
      try (PrintWriter out = new PrintWriter(Files.newBufferedWriter(text.input(), ISO_8859_1))) {
        contents.accept(out);
      }
      assertThat(shell("(" + pipeline + ") < \"$1\" > \"$2\"", text.input(), text.expected()))
          .isEmpty();
    }
    return text;
  }

  /** Returns what a script wrote, to either stream. */
  private String shell(String script, Path... arguments) throws Exception {
    List<String> command =
        new ArrayList<>(List.of("bash", "-c", "export LC_ALL=C; " + script, "bash"));
    Arrays.stream(arguments).map(Path::toString).forEach(command::add);
    Process process =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), ISO_8859_1);
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }

  private static String word(Random random, int length) {
    byte[] letters = new byte[length];
    random.nextBytes(letters);
    for (int i = 0; i < length; i++) {
      letters[i] = (byte) ('0' + (letters[i] & 63));
    }
    return new String(letters, ISO_8859_1);
  }
}
