package dev.bobbin.master.internal.page;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.Map;

/** The response to an HTTP request. */
record Answer(
    HttpResponseStatus status, String type, String body, Map<CharSequence, String> headers) {
  static Answer html(String page) {
    return new Answer(HttpResponseStatus.OK, "text/html", page, Map.of());
  }

  static Answer json(Object value) {
    return new Answer(HttpResponseStatus.OK, "application/json", Json.GSON.toJson(value), Map.of());
  }

  static Answer error(HttpResponseStatus status, String message) {
    return new Answer(status, "text/plain", message + "\n", Map.of());
  }

  /** Returns a refusal that may soon be lifted, with a header that makes a browser retry. */
  static Answer forbiddenForNow(String message) {
    return new Answer(
        HttpResponseStatus.FORBIDDEN, "text/plain", message + "\n", Map.of("refresh", "2"));
  }

  static Answer redirect(String location) {
    return new Answer(
        HttpResponseStatus.FOUND,
        "text/plain",
        "Use YARN's web proxy.\n",
        Map.of(HttpHeaderNames.LOCATION, location));
  }
}
