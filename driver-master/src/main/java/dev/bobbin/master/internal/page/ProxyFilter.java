package dev.bobbin.master.internal.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.settings.Settings;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.cookie.ServerCookieDecoder;
import java.net.InetAddress;
import java.net.URLDecoder;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.server.security.ApplicationACLsManager;
import org.apache.hadoop.yarn.webapp.util.WebAppUtils;

/**
 * The rule of YARN's {@code AmIpFilter}, which itself needs a servlet container, and then the
 * application's ACLs. Only the web proxy's hosts are answered, and they are believed about who is
 * asking. Anyone else is sent to the proxy. It may wait for name look-ups.
 */
final class ProxyFilter {
  private static final String USER_COOKIE = "proxy-user";

  private final Configuration conf;
  private final ApplicationId application;
  private final String owner;
  private final ApplicationACLsManager acls;

  ProxyFilter(Configuration conf, ApplicationId application, String owner) {
    this.conf = conf;
    this.application = application;
    this.owner = owner;
    acls = new ApplicationACLsManager(conf);
  }

  void allow(Map<ApplicationAccessType, String> granted) {
    acls.addApplication(application, granted);
  }

  /** Returns nothing if the request may pass. */
  Optional<Answer> refusalOf(InetAddress peer, HttpRequest request) {
    List<String> proxies = WebAppUtils.getProxyHostsAndPortsForAmFilter(conf);
    if (proxies.stream().noneMatch(proxy -> isAt(proxy, peer))) {
      // A ResourceManager on standby passes the browser on to the active one.
      return Optional.of(
          Answer.redirect(
              WebAppUtils.getHttpSchemePrefix(conf)
                  + proxies.get(0)
                  + "/proxy/redirect/"
                  + application
                  + request.uri()));
    }
    Optional<String> user = userOf(request);
    return !acls.areACLsEnabled() || user.filter(this::mayView).isPresent()
        ? Optional.empty()
        : Optional.of(
            Answer.error(
                HttpResponseStatus.FORBIDDEN,
                "%s may not view %s. Its owner can allow that with %s."
                    .formatted(
                        user.orElse("A user without a name"),
                        application,
                        Settings.VIEW_USERS.key())));
  }

  private static boolean isAt(String proxy, InetAddress peer) {
    try {
      return List.of(InetAddress.getAllByName(proxy.replaceFirst(":\\d+$", ""))).contains(peer);
    } catch (UnknownHostException e) {
      return false;
    }
  }

  private static Optional<String> userOf(HttpRequest request) {
    return ServerCookieDecoder.LAX
        .decodeAll(request.headers().get(HttpHeaderNames.COOKIE, ""))
        .stream()
        .filter(cookie -> cookie.name().equals(USER_COOKIE) && !cookie.value().isEmpty())
        .map(cookie -> URLDecoder.decode(cookie.value(), UTF_8))
        .findFirst();
  }

  private boolean mayView(String user) {
    return acls.checkAccess(
        UserGroupInformation.createRemoteUser(user),
        ApplicationAccessType.VIEW_APP,
        owner,
        application);
  }
}
