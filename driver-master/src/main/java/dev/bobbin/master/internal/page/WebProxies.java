package dev.bobbin.master.internal.page;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.webapp.util.WebAppUtils;
import org.jspecify.annotations.Nullable;

/**
 * Where YARN's web proxy runs: on its own, or in each ResourceManager. Calls may wait for name
 * look-ups and for the proxies.
 */
final class WebProxies {
  private static final int PROBE_MILLIS = 1000;

  /** So that visitors cannot have the ResourceManagers probed without end. */
  private static final Duration CHOICE_HOLDS_FOR = Duration.ofSeconds(2);

  private record Choice(String proxy, long nanos) {}

  private final Configuration conf;
  private volatile @Nullable Choice choice;

  WebProxies(Configuration job) {
    conf = new Configuration(job);
    // ResourceManagers accept "rm1, rm2", but WebAppUtils would miss the second.
    conf.set(
        YarnConfiguration.RM_HA_IDS,
        String.join(",", job.getTrimmedStrings(YarnConfiguration.RM_HA_IDS)));
  }

  boolean include(InetAddress peer) {
    return all().stream().anyMatch(proxy -> isAt(proxy, peer));
  }

  /**
   * Returns the URL, without a path, of the first that answers, or of the first if none does. One
   * on standby will do, since it passes a browser on to the active one.
   */
  String liveUrl() {
    Choice last = choice;
    if (last == null || System.nanoTime() - last.nanos() > CHOICE_HOLDS_FOR.toNanos()) {
      List<String> all = all();
      String proxy =
          all.stream()
              .filter(each -> all.size() == 1 || answers(each))
              .findFirst()
              .orElse(all.get(0));
      last = new Choice(proxy, System.nanoTime());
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
   * Connecting is not enough, since the kernel accepts for a process that hangs. Any reaction
   * counts, so a server that wants TLS or a login needs neither here.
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
