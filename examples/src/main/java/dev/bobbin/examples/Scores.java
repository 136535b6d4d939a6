package dev.bobbin.examples;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import dev.bobbin.job.Job;
import dev.bobbin.job.Stage;
import dev.bobbin.task.Task;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.TreeSet;
import java.util.function.Function;

/** The last stage of a job whose result is names with numbers. */
final class Scores {
  private static final int TOP = 10;

  private Scores() {}

  /** Writes all rows to the job's output or, if it has none, prints the highest ten. */
  static <V extends Comparable<V>> void report(
      Job job,
      Stage stage,
      Task<Iterator<Pair<String, V>>> rows,
      Codecs.Conversion<V, String> format) {
    if (job.hasOutput()) {
      stage
          .writesOutput()
          .run(
              task -> {
                OutputStream out = task.output();
                for (Iterator<Pair<String, V>> all = rows.run(task); all.hasNext(); ) {
                  out.write(line(all.next(), format));
                  out.write('\n');
                }
              });
    } else {
      List<Pair<String, V>> candidates =
          stage.collect(task -> top(rows.run(task))).stream().flatMap(List::stream).toList();
      top(candidates.iterator()).forEach(row -> job.print(line(row, format)));
    }
  }

  private static <V> byte[] line(Pair<String, V> row, Function<V, String> format) {
    return (row.key() + "\t" + format.apply(row.value())).getBytes(ISO_8859_1);
  }

  private static <V extends Comparable<V>> List<Pair<String, V>> top(
      Iterator<Pair<String, V>> rows) {
    Comparator<Pair<String, V>> byScore = Comparator.comparing(Pair::value);
    TreeSet<Pair<String, V>> best = new TreeSet<>(byScore.reversed().thenComparing(Pair::key));
    while (rows.hasNext()) {
      if (best.add(rows.next()) && best.size() > TOP) {
        best.pollLast();
      }
    }
    return new ArrayList<>(best);
  }
}
