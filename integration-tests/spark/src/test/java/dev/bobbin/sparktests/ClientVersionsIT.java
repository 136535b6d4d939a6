package dev.bobbin.sparktests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The real client of each line of Spark, in each security mode that it has. */
class ClientVersionsIT {
  private static final String FALLBACK = "spark.network.crypto.saslFallback";
  private static final Map<String, String> AES_OR_SASL = Mode.AES_1_CTR.with(FALLBACK, "true");
  private static final Map<String, SparkRelease> RELEASES = new HashMap<>();

  static Stream<Arguments> modes() {
    return Stream.of(
            modesOf("2.4.8", EnumSet.range(Mode.OPEN, Mode.SASL_ENCRYPTED)),
            modesOf("3.0.3", EnumSet.range(Mode.OPEN, Mode.SASL_ENCRYPTED)),
            modesOf("3.1.3", EnumSet.range(Mode.OPEN, Mode.AES_1_CTR)),
            modesOf("3.3.4", EnumSet.range(Mode.OPEN, Mode.AES_1_CTR)),
            // With GCM, this client stops after a connection's first answer, from any service.
            modesOf("3.4.4", EnumSet.range(Mode.OPEN, Mode.AES_2_CTR)),
            modesOf("3.5.9", EnumSet.allOf(Mode.class)),
            modesOf("4.3.0", EnumSet.allOf(Mode.class)))
        .flatMap(modes -> modes);
  }

  private static Stream<Arguments> modesOf(String version, Set<Mode> modes) {
    return modes.stream().map(mode -> Arguments.of(version, mode));
  }

  @ParameterizedTest
  @MethodSource("modes")
  void aClientRegistersAndFetches(String version, Mode mode) throws Exception {
    try (Node node = new BobbinNode(mode.settings)) {
      assertServed(version, node, mode.settings);
    }
  }

  @ParameterizedTest
  @CsvSource({"2.4.8, false", "2.4.8, true", "3.0.3, false", "3.0.3, true"})
  void theOldAesHandshakeFallsBackToSasl(String version, boolean encrypted) throws Exception {
    Map<String, String> settings = new HashMap<>(AES_OR_SASL);
    settings.putAll(encrypted ? Mode.SASL_ENCRYPTED.settings : Map.of());
    try (Node stock = new StockNode(settings);
        BobbinNode node = new BobbinNode(settings)) {
      assertServed(version, stock, settings);
      assertServed(version, node, settings);
      assertThat(node.metric("AuthenticationFailures")).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"2.4.8", "3.0.3", "3.1.3"})
  void aesFallsBackWhereTheServiceHasOnlySasl(String version) throws Exception {
    try (Node stock = new StockNode(Mode.SASL.settings);
        Node node = new BobbinNode(Mode.SASL.settings)) {
      assertServed(version, stock, AES_OR_SASL);
      assertServed(version, node, AES_OR_SASL);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "2.4.8, false, true",
    "2.4.8, true, false",
    "2.4.8, false, false",
    "3.0.3, false, true",
    "3.0.3, true, false",
    "3.0.3, false, false"
  })
  void eitherEndCanForbidTheFallback(String version, String inService, String inClient)
      throws Exception {
    Map<String, String> service = Mode.AES_1_CTR.with(FALLBACK, inService);
    Map<String, String> client = Mode.AES_1_CTR.with(FALLBACK, inClient);
    try (Node stock = new StockNode(service);
        Node node = new BobbinNode(service)) {
      assertThatThrownBy(() -> assertServed(version, stock, client))
          .hasStackTraceContaining(
              Boolean.parseBoolean(inClient) ? "doSaslAuth" : "AuthRpcHandler");
      assertThatThrownBy(() -> assertServed(version, node, client))
          .hasStackTraceContaining(
              // A client that goes on with SASL finds the connection closed, and reports only that.
              Boolean.parseBoolean(inClient) ? "doSaslAuth" : "Spark before 3.1.3");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"2.4.8", "3.0.3"})
  void aServiceWithoutAuthenticationNamesTheSetting(String version) throws Exception {
    try (Node node = new BobbinNode(Mode.OPEN.settings)) {
      assertThatThrownBy(() -> assertServed(version, node, Mode.AES_1_CTR.settings))
          .hasStackTraceContaining("Set spark.authenticate alike");
    }
  }

  private static void assertServed(String version, Node node, Map<String, String> settings)
      throws Exception {
    if (!RELEASES.containsKey(version)) {
      RELEASES.put(version, new SparkRelease(version));
    }
    ExecutorFiles executor = node.newExecutor(Node.APPLICATION);
    List<byte[]> blocks = executor.writeMap(1, 10, 300_000, 1);
    assertThat(
            RELEASES
                .get(version)
                .registerAndFetch(node, settings, executor, ProtocolIT.blocksOf(1, 3)))
        .containsExactlyElementsOf(blocks);
  }
}
