package dev.bobbin.protocol.internal.rpc;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static dev.bobbin.protocol.testing.Fixtures.configuration;
import static dev.bobbin.protocol.testing.Fixtures.freePort;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetSocketAddress;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PortRangeTest {
  @Test
  void eachListenerTakesAFreePortOfTheRangeUntilNoneIsLeft() {
    int port = freePort();
    InetSocketAddress any = new InetSocketAddress(LOOPBACK, 0);
    try (Transport transport =
        new Transport("test", 1, configuration(Map.of("bobbin.ports", port + "-" + port)))) {
      assertThat(transport.listen(any, Transport::disconnect).localAddress())
          .isEqualTo(new InetSocketAddress(LOOPBACK, port));
      assertThatThrownBy(() -> transport.listen(any, Transport::disconnect))
          .hasMessageContaining("any port of bobbin.ports");
    }
  }
}
