package dev.bobbin.cli.internal;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The example jobs. Their JAR is submitted like any other. */
@Command(
    name = "run",
    synopsisSubcommandLabel = "JOB",
    description = "Run one of the example jobs.")
final class RunCommand {
  private static final String INPUTS =
      "Files, folders or globs on any Hadoop file system, compressed or not.";

  @Command(
      name = "pagerank",
      description = "Rank the vertices of a graph. Without --out, print the top ten.")
  int pageRank(
      @Parameters(
              paramLabel = "EDGES",
              arity = "1..*",
              description = {
                "Edge lists, as SNAP, KONECT, MatrixMarket, Gephi or a spreadsheet saves them.",
                INPUTS
              })
          List<String> edges,
      @Option(
              names = "--iterations",
              paramLabel = "N",
              defaultValue = "10",
              description = "Rounds to run (default: 10).")
          String iterations,
      @Mixin EdgeListOptions layout,
      @Mixin JobOptions options) {
    return JobRun.execute(
        options,
        home -> {
          String rounds = JobOptions.number("--iterations", iterations, 0, 100_000);
          return example(home, "PageRank", concat(List.of(rounds), layout.arguments()), edges);
        });
  }

  @Command(name = "sort", description = "Sort lines by their bytes. Without --out, print them.")
  int sort(
      @Parameters(paramLabel = "FILES", arity = "1..*", description = INPUTS) List<String> files,
      @Mixin JobOptions options) {
    return JobRun.execute(options, home -> example(home, "Sort", List.of(), files));
  }

  @Command(name = "wordcount", description = "Count words. Without --out, print the top ten.")
  int wordCount(
      @Parameters(paramLabel = "FILES", arity = "1..*", description = INPUTS) List<String> files,
      @Option(
              names = "--stop-words",
              paramLabel = "FILE",
              description = "Words to leave out, split by white space.")
          @Nullable String stopWords,
      @Mixin JobOptions options) {
    List<String> flags = stopWords == null ? List.of() : List.of("--stop-words");
    List<String> inputs = stopWords == null ? files : concat(List.of(stopWords), files);
    return JobRun.execute(options, home -> example(home, "WordCount", flags, inputs));
  }

  private static JobSpec example(
      Home home, String className, List<String> options, List<String> inputs) {
    return new JobSpec(
        home.examplesJar(), "dev.bobbin.examples." + className, concat(options, inputs), inputs);
  }

  private static List<String> concat(List<String> first, List<String> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }
}
