package dev.bobbin.service.internal.front.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.util.Base64;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.hadoop.conf.Configuration;

/** Signs with a job's key: a client its URL, and the service the client's signature. */
record Hashes(String algorithm) {
  private static final String KEY = "hadoop.security.secret-manager.key-generator.algorithm";

  /** Fails at once if this Java lacks the site's algorithm. */
  static Hashes of(Configuration conf) {
    Hashes hashes = new Hashes(conf.getTrimmed(KEY, "HmacSHA1"));
    hashes.sign(new byte[1], "");
    return hashes;
  }

  String sign(byte[] key, String text) {
    try {
      Mac mac = Mac.getInstance(algorithm);
      mac.init(new SecretKeySpec(key, algorithm));
      return Base64.getEncoder().encodeToString(mac.doFinal(text.getBytes(UTF_8)));
    } catch (GeneralSecurityException e) {
      throw new IllegalArgumentException(KEY + " cannot be used: " + e.getMessage(), e);
    }
  }
}
