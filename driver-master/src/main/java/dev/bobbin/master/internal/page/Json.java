package dev.bobbin.master.internal.page;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParseException;
import java.io.EOFException;
import java.io.IOException;
import java.util.Optional;

/** Writes the JSON of the API and of reports. It escapes {@code <}, so it is safe in a page. */
public final class Json {
  static final Gson GSON = new GsonBuilder().serializeNulls().create();

  private Json() {}

  /** Returns indented JSON, for callers outside the runtime JAR, in which Gson is relocated. */
  public static String pretty(Object value) {
    return GSON.newBuilder().setPrettyPrinting().create().toJson(value) + "\n";
  }

  /** Reads JSON, for the same callers. */
  public static <T> T parse(String text, Class<T> type) throws IOException {
    try {
      return Optional.ofNullable(GSON.fromJson(text, type)).orElseThrow(EOFException::new);
    } catch (JsonParseException e) {
      throw new IOException("The answer is not the JSON that was expected", e);
    }
  }
}
