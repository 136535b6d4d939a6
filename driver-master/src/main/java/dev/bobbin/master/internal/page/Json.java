package dev.bobbin.master.internal.page;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;

/** Writes the JSON of the API and of reports. It escapes {@code <}, so it is safe in a page. */
public final class Json {
  static final Gson GSON = new GsonBuilder().serializeNulls().create();

  private Json() {}

  /** Returns indented JSON, for callers outside the runtime JAR, in which Gson is relocated. */
  public static String pretty(Object value) {
    return GSON.newBuilder().setPrettyPrinting().create().toJson(value) + "\n";
  }
}
