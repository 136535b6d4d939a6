package dev.bobbin.benchmarks;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.benchmarks.work.GraphInput;
import dev.bobbin.benchmarks.work.SortInput;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JobInputTest {
  @TempDir Path folder;

  @Test
  void aSortThatIsOutOfOrderOrLacksALineIsWrong() throws IOException {
    SortInput input = new SortInput(folder.resolve("in"), 10);
    List<String> sorted = Files.readAllLines(input.file).stream().sorted().toList();
    input.check(List.of(Files.write(folder.resolve("right"), sorted)));
    assertThatThrownBy(() -> input.check(List.of(input.file))).hasMessageContaining("out of order");
    assertThatThrownBy(
            () -> input.check(List.of(Files.write(folder.resolve("short"), sorted.subList(1, 10)))))
        .hasMessageContaining("does not hold");
  }

  @Test
  void ranksThatAreMissingAreWrong() throws IOException {
    assertThatThrownBy(() -> new GraphInput(folder.resolve("in"), 1000, 1).check(List.of()))
        .hasMessageContaining("has the rank 0.0");
  }
}
