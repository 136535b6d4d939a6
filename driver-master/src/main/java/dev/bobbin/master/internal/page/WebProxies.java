package dev.bobbin.master.internal.page;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.cookie.ServerCookieDecoder;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URLDecoder;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.webapp.util.WebAppUtils;
import org.jspecify.annotations.Nullable;

/**
 * Locates YARN's web proxy, which runs on its own or in each ResourceManager. Calls may block on
 * name look-ups and on the proxies.
 */
final class WebProxies {
  private static final int PROBE_MILLIS = 1000;

  /** How long the chosen proxy is reused, so that visitors cannot cause a flood of probes. */
  private static final Duration MAX_CHOICE_AGE = Duration.ofSeconds(2);

  private record Choice(String proxy, long nanos) {}

  private final Configuration conf;
  private final LongSupplier nanoClock;
  private volatile @Nullable Choice choice;

  WebProxies(Configuration job, LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    conf = new Configuration(job);
    // ResourceManagers accept "rm1, rm2", but WebAppUtils would miss the second.
    conf.set(
        YarnConfiguration.RM_HA_IDS,
        String.join(",", job.getTrimmedStrings(YarnConfiguration.RM_HA_IDS)));
  }

  /** Returns the user that a proxy has named in its request. */
  static Optional<String> userOf(HttpRequest request) {
    String cookies = request.headers().get(HttpHeaderNames.COOKIE, "");
    return ServerCookieDecoder.LAX.decodeAll(cookies).stream()
        .filter(cookie -> cookie.name().equals("proxy-user") && !cookie.value().isEmpty())
        .map(cookie -> URLDecoder.decode(cookie.value(), UTF_8))
        .findFirst();
  }

  boolean include(InetAddress peer) {
    return all().stream().anyMatch(proxy -> isAt(proxy, peer));
  }

  /**
   * Returns the base URL of the first proxy that answers, or of the first if none does. One on
   * standby will do, since it redirects a browser to the active one.
   */
  String liveUrl() {
    Choice last = choice;
    if (last == null || nanoClock.getAsLong() - last.nanos() > MAX_CHOICE_AGE.toNanos()) {
      List<String> all = all();
      String proxy =
          all.stream()
              .filter(each -> all.size() == 1 || answers(each))
              .findFirst()
              .orElse(all.get(0));
      last = new Choice(proxy, nanoClock.getAsLong());
      choice = last;
    }
    return WebAppUtils.getHttpSchemePrefix(conf) + last.proxy();
  }

  private List<String> all() {
    return WebAppUtils.getProxyHostsAndPortsForAmFilter(conf);
  }

  private static boolean isAt(String proxy, InetAddress peer) {
    try {
      return List.of(InetAddress.getAllByName(proxy.replaceFirst(":\\d+$", ""))).contains(peer);
    } catch (UnknownHostException e) {
      return false;
    }
  }

  /**
   * Returns whether a proxy reacts to a request, since the kernel accepts connections even for a
   * process that hangs. Any reaction counts, so this needs neither TLS nor a login.
   */
  private static boolean answers(String proxy) {
    try (Socket socket = new Socket()) {
      socket.connect(NetUtils.createSocketAddr(proxy), PROBE_MILLIS);
      socket.setSoTimeout(PROBE_MILLIS);
      socket.getOutputStream().write("OPTIONS * HTTP/1.0\r\n\r\n".getBytes(US_ASCII));
      int unused = socket.getInputStream().read();
      return true;
    } catch (IOException e) {
      return false;
    }
  }
}
