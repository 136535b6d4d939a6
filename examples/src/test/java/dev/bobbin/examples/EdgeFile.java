package dev.bobbin.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.executor.internal.format.LazyRecords;
import dev.bobbin.storage.Records;
import dev.bobbin.task.Line;
import java.util.ArrayList;
import java.util.List;

/** An edge list in memory. */
final class EdgeFile {
  private final List<Line> lines = new ArrayList<>();

  private EdgeFile(String content) {
    long offset = 0;
    for (String text : content.split("\n", -1)) {
      lines.add(new NumberedLine(this, text, lines.size() + 1, offset));
      offset += text.getBytes(UTF_8).length + 1;
    }
  }

  /** Returns the edges, having checked that they are the same in splits of other sizes. */
  static List<Edge> read(String content, String... options) {
    EdgeFile file = new EdgeFile(content);
    EdgeOptions given = EdgeOptions.leading(List.of(options));
    List<Edge> edges = file.read(file.lines.size(), given);
    assertThat(file.read(1 + file.lines.size() / 20, given)).isEqualTo(edges);
    return edges;
  }

  private List<Edge> read(int linesPerSplit, EdgeOptions options) {
    List<Edge> edges = new ArrayList<>();
    for (int first = 0; first < lines.size(); first += linesPerSplit) {
      List<Line> split = lines.subList(first, Math.min(lines.size(), first + linesPerSplit));
      EdgeList.read(LazyRecords.from(split.iterator(), () -> {}), options, edges::add);
    }
    return edges;
  }

  private record NumberedLine(EdgeFile file, String text, int number, long offset) implements Line {
    @Override
    public byte[] bytes() {
      return text.getBytes(UTF_8);
    }

    @Override
    public String position() {
      return "edges.txt, line " + number;
    }

    @Override
    public Records<Line> readFile() {
      return LazyRecords.from(file.lines.iterator(), () -> {});
    }
  }
}
