package dev.bobbin.master.internal.page;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;

/** The API's encoding. It escapes {@code <}, so the text is safe inside a page too. */
final class Json {
  static final Gson GSON = new GsonBuilder().serializeNulls().create();

  private Json() {}
}
