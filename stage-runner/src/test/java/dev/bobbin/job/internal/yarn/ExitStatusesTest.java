package dev.bobbin.job.internal.yarn;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.job.internal.schedule.ExecutorEnd;
import dev.bobbin.protocol.internal.ExecutorId;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExitStatusesTest {
  @ParameterizedTest
  @CsvSource({
    "-100, was lost with its node, true",
    "-101, was lost with its node, true",
    "-102, was preempted, true",
    "-103, was killed by YARN's virtual-memory check, false",
    "-104, was killed by YARN for using more, false",
    "137, ended with exit status 137: it was killed, false",
    "1, ended with exit status 1, false"
  })
  void onlyPreemptionAndTheLossOfANodeCostATaskNoTry(int status, String what, boolean blameless) {
    ExecutorId id = new ExecutorId("container_1_0001_01_000002");
    ExecutorEnd end = ExitStatuses.explain(id, status, "diagnostics");
    assertThat(end.summary()).startsWith("Executor " + id + " " + what);
    assertThat(end.details()).isEqualTo("diagnostics");
    assertThat(end.blameless()).isEqualTo(blameless);
  }
}
