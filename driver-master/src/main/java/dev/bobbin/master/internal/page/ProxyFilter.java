package dev.bobbin.master.internal.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.cookie.ServerCookieDecoder;
import java.net.InetAddress;
import java.net.URLDecoder;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;

/**
 * The rule of YARN's {@code AmIpFilter}, which itself needs a servlet container, and then that of
 * {@link Viewers}. Only the web proxy's hosts are answered, and they are believed about who is
 * asking. Anyone else is sent to the proxy. It may wait for the network.
 */
final class ProxyFilter {
  private static final String USER_COOKIE = "proxy-user";

  private final WebProxies proxies;
  private final String application;
  private final Viewers viewers;

  ProxyFilter(Configuration conf, String application, Viewers viewers) {
    proxies = new WebProxies(conf);
    this.application = application;
    this.viewers = viewers;
  }

  /** Returns nothing if the request may pass. */
  Optional<Answer> refusalOf(InetAddress peer, HttpRequest request) {
    return proxies.include(peer)
        ? viewers.refusalOf(userOf(request))
        : Optional.of(
            Answer.redirect(proxies.liveUrl() + "/proxy/redirect/" + application + request.uri()));
  }

  private static Optional<String> userOf(HttpRequest request) {
    return ServerCookieDecoder.LAX
        .decodeAll(request.headers().get(HttpHeaderNames.COOKIE, ""))
        .stream()
        .filter(cookie -> cookie.name().equals(USER_COOKIE) && !cookie.value().isEmpty())
        .map(cookie -> URLDecoder.decode(cookie.value(), UTF_8))
        .findFirst();
  }
}
