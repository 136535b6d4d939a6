package dev.bobbin.examples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.storage.Records;
import dev.bobbin.storage.Shuffle;
import dev.bobbin.storage.ShuffleWriter;
import dev.bobbin.task.Broadcast;
import dev.bobbin.task.Line;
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
                  task.read(text),
                  word -> {
                    if (!skipped.contains(word)) {
                      out.write(word, 1L);
                    }
                  });
            });
    Scores.report(
        job,
        job.stage("counts", job.partitions()).reads(counts),
        task -> task.read(counts),
        String::valueOf);
  }

  private static Set<String> distinctWords(Job job, String path) {
    TextInput text = job.text(List.of(path));
    Set<String> all = new HashSet<>();
    job.stage("stop words", text.partitions())
        .reads(text)
        .collect(
            task -> {
              Set<String> words = new HashSet<>();
              forEachWord(task.read(text), words::add);
              return words;
            })
        .forEach(all::addAll);
    return all;
  }

  private static void forEachWord(Records<Line> lines, Consumer<String> action) {
    for (Line line : lines) {
      StringTokenizer words =
          new StringTokenizer(new String(line.bytes(), ISO_8859_1), " \t\u000b\f");
      while (words.hasMoreTokens()) {
        action.accept(words.nextToken());
      }
    }
  }
}
