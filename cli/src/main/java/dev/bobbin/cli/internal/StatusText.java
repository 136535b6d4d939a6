package dev.bobbin.cli.internal;

import static dev.bobbin.protocol.internal.Sizes.format;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.bobbin.master.internal.page.Overview;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Formats an {@link Overview} for a terminal, without the data that was freed. */
final class StatusText {
  private static final int LATEST = 5;

  private final List<String> lines = new ArrayList<>();

  private StatusText() {}

  /** Returns the text, with {@code remark} after its first line. */
  static String of(Overview overview, String remark) {
    StatusText text = new StatusText();
    Overview.Application application = overview.application();
    text.lines.add(
        "%s  %s  %s  %s"
            .formatted(
                application.id(),
                application.name(),
                application.state(),
                Terminal.seconds(Duration.ofMillis(application.millis()))));
    remark.lines().forEach(text.lines::add);
    text.section("Executors", overview.executors().stream().map(StatusText::executor));
    text.section("Nodes", overview.nodes().stream().map(StatusText::node));
    text.section(
        "Cached datasets",
        overview.datasets().stream().filter(row -> !row.freed()).map(StatusText::dataset));
    text.section(
        "Shuffles",
        overview.shuffles().stream().filter(row -> !row.freed()).map(StatusText::shuffle));
    text.section(
        "Broadcasts",
        overview.broadcasts().stream()
            .filter(row -> !row.freed())
            .map(
                row ->
                    "%s: %s in memory, %s on disk"
                        .formatted(
                            row.name(), format(row.memoryBytes()), format(row.diskBytes()))));
    text.section(
        "Latest stages",
        latest(overview.stages())
            .map(row -> "%s: %d/%d tasks".formatted(row.name(), row.tasksDone(), row.tasks())));
    text.section(
        "Latest failures",
        latest(overview.failures())
            .map(
                row ->
                    row.summary()
                        + ": "
                        + row.details().lines().findFirst().orElse("")
                        + "  "
                        + requireNonNullElse(row.logs(), "")));
    text.section("Advice", overview.advice().stream());
    // Names may come from another user, so remove characters that would control the terminal.
    return text.lines.stream()
        .map(line -> line.replaceAll("\\p{Cc}", " ").stripTrailing())
        .collect(joining("\n"));
  }

  private void section(String title, Stream<String> rows) {
    List<String> indented = rows.map(row -> "  " + row).toList();
    if (!indented.isEmpty()) {
      lines.addAll(List.of("", title));
      lines.addAll(indented);
    }
  }

  private static <T> Stream<T> latest(List<T> rows) {
    return rows.stream().skip(Math.max(0, rows.size() - LATEST));
  }

  private static String executor(Overview.Executor row) {
    Overview.Memory memory = row.memory();
    return "%s%s on %s: cache %s, broadcast %s, tasks %s, of %s"
        .formatted(
            row.container(),
            row.driver() ? " (driver)" : "",
            row.node(),
            format(memory.cache() + memory.unrolling()),
            format(memory.broadcast()),
            format(memory.tasks()),
            format(memory.budget() + memory.offHeapLimit()));
  }

  private static String node(Overview.Node row) {
    if (row.used() == null || row.quota() == null) {
      return row.node() + (row.lost() ? ": lost" : ": no answer");
    }
    return "%s: %d blocks, %s%s"
        .formatted(
            row.node(),
            row.blocks(),
            format(row.used()),
            row.quota() == 0 ? "" : " of " + format(row.quota()));
  }

  private static String dataset(Overview.Dataset row) {
    return "%s: %s, %d%s cached, %s in memory, %s on disk, %d hits, %d misses, %d evictions"
        .formatted(
            row.name(),
            requireNonNullElse(row.level(), "not stored"),
            row.cached(),
            row.partitions() == null ? "" : "/" + row.partitions(),
            format(row.memoryBytes()),
            format(row.diskBytes()),
            row.hits(),
            row.misses(),
            row.evictions());
  }

  private static String shuffle(Overview.Shuffle row) {
    Overview.Partitions sizes = row.partitions();
    return "%s: %d/%d maps, %s%s"
        .formatted(
            row.name(),
            row.mapsDone(),
            row.maps(),
            format(row.bytes()),
            sizes == null
                ? ""
                : ", %d partitions, median %s, largest %s"
                    .formatted(sizes.count(), format(sizes.median()), format(sizes.largest())));
  }
}
