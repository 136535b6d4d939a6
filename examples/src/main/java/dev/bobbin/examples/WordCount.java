package dev.bobbin.examples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toSet;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.job.Stage;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleWriter;
import dev.bobbin.task.Broadcast;
import dev.bobbin.task.TextInput;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.StringTokenizer;
import java.util.function.Consumer;

/**
 * Counts the words between ASCII white space. Arguments: optionally {@code --stop-words FILE}, then
 * the texts.
 */
public final class WordCount implements JobMain {
  private static final Codec<Set<String>> WORD_SET =
      Codecs.converted(Codecs.list(Codecs.STRING), List::copyOf, HashSet::new);

  @Override
  public void run(Job job, List<String> arguments) {
    int first = arguments.get(0).equals("--stop-words") ? 2 : 0;
    TextInput text = job.text(arguments.subList(first, arguments.size()));
    Broadcast<Set<String>> stopWords =
        job.broadcast(first == 0 ? Set.of() : distinctWords(job, arguments.get(1)), WORD_SET);
    Shuffle<String, Long> counts =
        job.shuffle("counts", Codecs.STRING, Codecs.LONG).combine(Long::sum);

    job.stage("words", text.partitions())
        .reads(text, stopWords)
        .writes(counts)
        .deterministic()
        .run(
            task -> {
              Set<String> skipped = task.read(stopWords);
              ShuffleWriter<String, Long> out = task.writer(counts);
              forEachWord(
                  task.read(text).map(line -> new String(line.bytes(), ISO_8859_1)),
                  word -> {
                    if (!skipped.contains(word)) {
                      out.write(word, 1L);
                    }
                  });
            });
    Stage report = job.stage("counts", job.partitions()).reads(counts);
    Scores.report(job, report, task -> task.read(counts), String::valueOf);
  }

  private static Set<String> distinctWords(Job job, String path) {
    TextInput text = job.text(List.of(path));
    // Collect them through a shuffle, because one task's result is limited to a few megabytes.
    Shuffle<String, Boolean> words =
        job.shuffle("stop words", Codecs.STRING, Codecs.BOOLEAN)
            .withPartitions(32)
            .combine(Boolean::logicalOr);
    job.stage("read stop words", text.partitions())
        .reads(text)
        .writes(words)
        .deterministic()
        .run(
            task ->
                forEachWord(
                    task.read(text).map(RawText::decode),
                    word -> task.writer(words).write(word, true)));
    List<List<String>> parts =
        job.stage("collect stop words", words.partitions())
            .reads(words)
            .collect(task -> task.read(words).map(Pair::key).stream().toList());
    return parts.stream().flatMap(List::stream).collect(toSet());
  }

  private static void forEachWord(Records<String> lines, Consumer<String> action) {
    for (String line : lines) {
      StringTokenizer words = new StringTokenizer(line, " \t\u000b\f");
      while (words.hasMoreTokens()) {
        action.accept(words.nextToken());
      }
    }
  }
}
