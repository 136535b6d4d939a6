package dev.bobbin.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResourceManagerClientTest {
  @ParameterizedTest
  @CsvSource({"100, 0", "40, 1"})
  void anOutageIsRetriedUntilTheSitesTimeoutWithOneNotice(long millisPerCall, int notices)
      throws IOException {
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    Terminal terminal =
        new Terminal(OutputStream.nullOutputStream(), new PrintStream(err, true, UTF_8), false);
    AtomicLong nanos = new AtomicLong();
    try (Socket notListening = new Socket()) {
      notListening.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      YarnConfiguration conf = new YarnConfiguration();
      conf.set(YarnConfiguration.RM_ADDRESS, "127.0.0.1:" + notListening.getLocalPort());
      conf.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, 100);
      conf.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, 100);
      try (ResourceManagerClient yarn =
          new ResourceManagerClient(
              conf, terminal, () -> nanos.addAndGet(MILLISECONDS.toNanos(millisPerCall)))) {
        assertThatThrownBy(() -> yarn.awaitReport(ApplicationId.newInstance(1, 1)))
            .isInstanceOf(ConnectException.class);
      }
    }
    assertThat(err.toString(UTF_8).lines()).hasSize(notices);
  }
}
