package dev.bobbin.service.internal.front.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import java.nio.ByteBuffer;

/**
 * The service data that Spark's containers send through YARN: nothing, the secret, or JSON.
 *
 * @param secret empty for none
 * @param recoverable false if nothing may be written to disk for the application
 */
record SparkServiceData(String secret, boolean recoverable) {
  private static final String NO_RECOVERY = "spark.yarn.shuffle.server.recovery.disabled";
  private static final int MAX_BYTES = 4096;

  static SparkServiceData parse(ByteBuffer data) {
    if (data.remaining() > MAX_BYTES) {
      throw new IllegalArgumentException("Its service data is longer than " + MAX_BYTES + " bytes");
    }
    String text = UTF_8.decode(data.duplicate()).toString();
    if (!text.startsWith("{")) {
      return new SparkServiceData(text, true);
    }
    try {
      JsonObject json = JsonParser.parseString(text).getAsJsonObject();
      return new SparkServiceData(
          json.get("secret") instanceof JsonPrimitive secret ? secret.getAsString() : "",
          !(json.get(NO_RECOVERY) instanceof JsonPrimitive flag && flag.getAsBoolean()));
    } catch (JsonParseException e) {
      // The parser's message might quote the secret.
      throw new IllegalArgumentException("Its service data starts as JSON, and is none");
    }
  }

  @Override
  public String toString() {
    return "(secret)";
  }
}
