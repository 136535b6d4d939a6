package dev.bobbin.master.internal.page;

import io.netty.handler.codec.http.HttpResponseStatus;
import org.jspecify.annotations.Nullable;

/**
 * What an HTTP request gets.
 *
 * @param location where a redirect leads
 */
record Answer(HttpResponseStatus status, String type, String body, @Nullable String location) {
  static Answer html(String page) {
    return new Answer(HttpResponseStatus.OK, "text/html", page, null);
  }

  static Answer json(Object value) {
    return new Answer(HttpResponseStatus.OK, "application/json", Json.GSON.toJson(value), null);
  }

  static Answer error(HttpResponseStatus status, String message) {
    return new Answer(status, "text/plain", message + "\n", null);
  }

  static Answer redirect(String location) {
    return new Answer(HttpResponseStatus.FOUND, "text/plain", "Use YARN's web proxy.\n", location);
  }
}
