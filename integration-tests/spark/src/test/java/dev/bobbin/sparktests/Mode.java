package dev.bobbin.sparktests;

import java.util.HashMap;
import java.util.Map;

/**
 * The ways in which a connection can be secured, with the settings that both ends have for each.
 */
enum Mode {
  OPEN(Map.of()),
  SASL(Map.of("spark.authenticate", "true")),
  SASL_ENCRYPTED(
      Map.of(
          "spark.authenticate",
          "true",
          "spark.authenticate.enableSaslEncryption",
          "true",
          "spark.network.sasl.serverAlwaysEncrypt",
          "true")),
  AES_1_CTR(aes(1, "CTR")),
  AES_2_CTR(aes(2, "CTR")),
  AES_1_GCM(aes(1, "GCM")),
  AES_2_GCM(aes(2, "GCM"));

  @SuppressWarnings("ImmutableEnumChecker") // From Map.of.
  final Map<String, String> settings;

  Mode(Map<String, String> settings) {
    this.settings = settings;
  }

  private static Map<String, String> aes(int version, String cipher) {
    return Map.of(
        "spark.authenticate", "true",
        "spark.network.crypto.enabled", "true",
        "spark.network.crypto.saslFallback", "false",
        "spark.network.crypto.authEngineVersion", "" + version,
        "spark.network.crypto.cipher", "AES/" + cipher + "/NoPadding");
  }

  Map<String, String> with(String key, String value) {
    Map<String, String> changed = new HashMap<>(settings);
    changed.put(key, value);
    return changed;
  }
}
