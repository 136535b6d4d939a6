package dev.bobbin.job.internal.yarn;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ContainerRequestsTest {
  @Test
  void containersGoToHostsInProportionToTheirTasks() {
    assertThat(ContainerRequests.spread(4, Map.of("a", 31, "b", 10, "c", 1), 1, List.of()))
        .extracting(hosts -> hosts.get(0))
        .containsExactly("a", "a", "a", "b");
  }

  @Test
  void aHostGetsNoMoreContainersThanItsTasksFill() {
    assertThat(ContainerRequests.spread(3, Map.of("a", 4, "b", 2), 2, List.of("a")))
        .containsExactly(List.of("a", "b"), List.of("b"), List.of());
  }
}
