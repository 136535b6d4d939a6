package dev.bobbin.service.internal.front.http;

import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static dev.bobbin.service.internal.front.http.Dialect.MAPREDUCE;
import static dev.bobbin.service.internal.front.http.Dialect.TEZ;
import static dev.bobbin.service.internal.front.http.HttpNode.JOB;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.testing.ShuffleJob;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class TezDeleteTest {
  private static final String ATTEMPT = JOB.id().replace("job", "attempt");

  /** A DAG, a vertex, a task, a try and an output. */
  private static final List<String> OUTPUTS =
      List.of(
          "1_00_000000_1_10001",
          "1_00_000000_10_10001",
          "1_01_000000_0_10002",
          "2_00_000000_0_10001");

  @AutoClose private final HttpNode node = new HttpNode();

  TezDeleteTest() throws IOException {
    for (String output : OUTPUTS) {
      String folder = "dag_" + output.charAt(0) + "/output/" + ATTEMPT + "_" + output;
      JOB.write(node.disk, node.otherDisk, folder, 10);
    }
  }

  private List<String> left() {
    return Stream.of(node.disk, node.otherDisk)
        .flatMap(disk -> filesUnder(JOB.folderIn(disk)).stream())
        .map(file -> file.getParent().getFileName().toString().replace(ATTEMPT + "_", ""))
        .distinct()
        .sorted(Comparator.comparingInt(OUTPUTS::indexOf))
        .toList();
  }

  @Test
  void eachKindOfDeleteTakesItsOwnOutputsAlone() throws IOException {
    node.get(TEZ, "dag=1&taskAttemptAction=delete&map=" + ATTEMPT + "_1_00_000000_1").hasNoMore();
    assertThat(left()).isEqualTo(OUTPUTS.subList(1, 4));

    node.get(TEZ, "dag=1&vertexAction=delete&vertex=00").hasNoMore();
    assertThat(left()).isEqualTo(OUTPUTS.subList(2, 4));

    node.get(TEZ, "dag=1&dagAction=delete").hasNoMore();
    assertThat(left()).isEqualTo(OUTPUTS.subList(3, 4));
  }

  @Test
  void aDeleteNeedsTheJobsKeyAndTezsPort() throws IOException {
    ShuffleJob stranger = new ShuffleJob(JOB.application(), "guess");

    assertThat(node.connect(TEZ).get(stranger, "dag=1&dagAction=delete").status()).isEqualTo(401);
    assertThat(node.get(MAPREDUCE, "dag=1&dagAction=delete").status()).isEqualTo(400);
    assertThat(left()).isEqualTo(OUTPUTS);
  }

  @Test
  void aDeleteFollowsNoLink() throws IOException {
    ShuffleJob other = ShuffleJob.number(2);
    other.write(node.disk, node.disk, "dag_3/output/attempt_1", 10);
    Files.createSymbolicLink(
        JOB.folderIn(node.disk).resolve("dag_3"), other.folderIn(node.disk).resolve("dag_3"));

    assertThat(node.get(TEZ, "dag=3&dagAction=delete").status()).isEqualTo(200);
    assertThat(filesUnder(other.folderIn(node.disk))).hasSize(2);
  }
}
