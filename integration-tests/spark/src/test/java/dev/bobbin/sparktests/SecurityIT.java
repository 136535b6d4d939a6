package dev.bobbin.sparktests;

import static org.apache.commons.lang3.exception.ExceptionUtils.getThrowableList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.spark.network.client.TransportClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Ends whose settings differ, and settings that cannot be honoured. */
class SecurityIT {
  private static final String FALLBACK = "spark.network.crypto.saslFallback";

  @ParameterizedTest
  @CsvSource({
    "spark.ssl.rpc.enabled, true",
    "spark.network.crypto.enabled, true",
    "spark.network.sasl.serverAlwaysEncrypt, true",
    "spark.network.crypto.cipher, AES/CBC/PKCS5Padding",
    "spark.network.crypto.authEngineVersion, 3",
    "spark.authenticate, yes"
  })
  void aSettingThatWouldHaveNoEffectStopsTheStart(String key, String value) {
    assertThatThrownBy(() -> new BobbinNode(Map.of(key, value))).hasMessageContaining(key);
  }

  @Test
  void eitherEndMayFallBackToSasl() throws Exception {
    Map<String, String> lenient = Mode.AES_1_CTR.with(FALLBACK, "true");
    for (List<Map<String, String>> ends :
        List.of(List.of(lenient, Mode.SASL.settings), List.of(Mode.SASL.settings, lenient))) {
      try (BobbinNode node = new BobbinNode(ends.get(0))) {
        Client client = node.client(ends.get(1));
        assertThat(client.localDirs(node.register(client).id())).hasSize(1);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "AES_1_CTR, SASL",
    "SASL_ENCRYPTED, SASL",
    "OPEN, SASL",
    "AES_2_GCM, AES_1_GCM",
    "AES_2_CTR, AES_2_GCM"
  })
  void aClientWithOtherSettingsIsRefusedAtOnce(Mode server, Mode client) throws IOException {
    try (BobbinNode node = new BobbinNode(server.settings)) {
      assertThatThrownBy(() -> node.register(node.client(client.settings)))
          .satisfies(
              failure ->
                  assertThat(getThrowableList(failure))
                      .noneMatch(TimeoutException.class::isInstance));
    }
  }

  @Test
  void anApplicationWithoutASecretCannotAuthenticate() throws IOException {
    try (BobbinNode node = new BobbinNode(Mode.SASL.settings)) {
      ApplicationId open = ApplicationId.newInstance(1, 2);
      node.announce(open, "");
      assertThatThrownBy(
              () -> node.client(Mode.SASL.settings, open, "").register(node.newExecutor(open)))
          .hasStackTraceContaining("has no secret");
      assertThat(node.metric("AuthenticationFailures")).isOne();
    }
  }

  @Test
  void anApplicationsEndClosesItsConnections() throws Exception {
    try (BobbinNode node = new BobbinNode(Mode.SASL.settings)) {
      TransportClient connection = node.client(Mode.SASL.settings).stock.connection(node.port());
      node.end(Node.APPLICATION);
      await().until(() -> !connection.isActive());
    }
  }
}
