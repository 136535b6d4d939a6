package com.example;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.bobbin.testing.BobbinCluster;
import dev.bobbin.testing.BobbinExtension;
import dev.bobbin.testing.JobResult;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(BobbinExtension.class)
class SquaresTest {
  @Test
  void printsTheSquaresInOrder(BobbinCluster cluster) {
    JobResult result = cluster.run(Squares.class, "--executors", 1, "--", 3);

    assertEquals(List.of("0", "1", "4"), result.lines());
  }
}
