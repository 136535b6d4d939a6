package dev.bobbin.job.internal.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.bobbin.master.internal.page.Json;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DiagnosisTest {
  private final Diagnosis diagnosis = new Diagnosis();

  @Test
  void nodesThatServeSparkUnlikeMostAreFlaggedAndOlderOnesAreNot() {
    diagnosis.add("a", new NodeResult(List.of(), "on port 7337 with SASL", Map.of()));
    diagnosis.add(
        "b",
        new NodeResult(
            List.of(Finding.note("Older", "Upgrade")), "on port 7337 with SASL", Map.of()));
    diagnosis.add("c", new NodeResult(List.of(), "on port 7337 with no authentication", Map.of()));
    diagnosis.add("d", new NodeResult(List.of(), null, Map.of()));

    Checkup checkup = diagnosis.checkup();

    assertThat(checkup.healthy()).isEqualTo(3);
    assertThat(checkup.findings())
        .extracting(Checkup.Entry::text, Checkup.Entry::nodes)
        .containsExactly(
            tuple(
                "Spark is served on port 7337 with no authentication here, but on port 7337 with SASL on 2 other nodes.",
                List.of("c")),
            tuple("Older", List.of("b")));
  }

  @Test
  void aNodeWithOtherSecurityForMapReduceIsFlaggedAndOneWithHadoopsHandlerIsNot() {
    Map.of("a", "with TLS", "b", "with TLS", "c", "without")
        .forEach(
            (node, security) ->
                diagnosis.add(
                    node, new NodeResult(List.of(), null, Map.of("MapReduce", security))));
    diagnosis.add("d", new NodeResult(List.of(), null, Map.of()));

    assertThat(diagnosis.checkup().findings())
        .extracting(Checkup.Entry::text, Checkup.Entry::nodes)
        .containsExactly(
            tuple(
                "MapReduce is served without here, but with TLS on 2 other nodes.", List.of("c")));
  }

  @Test
  void withNoMajorityEachSideIsFlagged() {
    diagnosis.add("a", new NodeResult(List.of(), "on port 7337", Map.of()));
    diagnosis.add("b", new NodeResult(List.of(), "on no port", Map.of()));
    assertThat(diagnosis.checkup().healthy()).isZero();
  }

  @Test
  void theReportOfALargeClusterFitsYarnsDiagnostics() {
    for (int node = 0; node < 10_000; node++) {
      diagnosis.add(
          "worker-" + node + ".eu-central-1.compute.example.com:45454",
          NodeResult.of(new Finding(node % 100 + "x".repeat(5000), "y".repeat(250))));
    }
    assertThat(Json.pretty(diagnosis.checkup()))
        .hasSizeLessThan(64 << 10)
        .contains("\"count\": 100");
  }
}
