package dev.bobbin.master.internal.page;

import static dev.bobbin.master.internal.page.ShownApplication.OWNER;
import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static org.apache.hadoop.yarn.conf.YarnConfiguration.PROXY_ADDRESS;
import static org.apache.hadoop.yarn.conf.YarnConfiguration.RM_HA_ENABLED;
import static org.apache.hadoop.yarn.conf.YarnConfiguration.RM_HA_IDS;
import static org.apache.hadoop.yarn.conf.YarnConfiguration.RM_WEBAPP_ADDRESS;
import static org.apache.hadoop.yarn.conf.YarnConfiguration.YARN_ACL_ENABLE;
import static org.apache.hadoop.yarn.conf.YarnConfiguration.YARN_ADMIN_ACL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.master.internal.Member;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.rpc.Authenticator;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.ServerLimits;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.NodeDescription;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.testing.Fixtures;
import dev.bobbin.protocol.testing.Ids;
import dev.bobbin.protocol.testing.Page;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Who sees the page, when the nodes' settings and the client's differ. */
class PageAccessTest {
  private static final String PROXY = "127.0.0.1:8089";
  private static final Map<String, String> ACLS =
      Map.of(PROXY_ADDRESS, PROXY, YARN_ACL_ENABLE, "true", YARN_ADMIN_ACL, "admin");
  private static final Map<String, String> OPEN_CLIENT =
      Map.of(PROXY_ADDRESS, PROXY, YARN_ACL_ENABLE, "false", YARN_ADMIN_ACL, "*");

  @RegisterExtension final ShownApplication shown = new ShownApplication();

  @Test
  void withAclsOnTheNodeOnlyTheOwnerAdministratorsAndViewersSeeIt() throws IOException {
    shown.restartNodeWith(0, ACLS);
    shown.submitWith(Map.of(PROXY_ADDRESS, PROXY));
    allow("viewer@there ");

    assertThat(admitted()).containsExactly(OWNER, "admin");
    allow("viewer ");
    assertThat(Page.get(shown.page.url(), "Cookie: a=b; proxy-user=viewer").status())
        .isEqualTo(200);
    for (String path : List.of("", "api/v1", "api/v1/failures", "api/v1/datasets/1/blocks")) {
      assertThat(Page.get(shown.page.url() + path, "Cookie: proxy-user=other").status())
          .isEqualTo(403);
      assertThat(Page.get(shown.page.url() + path).status()).isEqualTo(403);
    }
  }

  @Test
  void theClientsSettingsCanCloseThePageButNotOpenIt() throws IOException {
    shown.submitWith(ACLS);
    assertThat(admitted()).containsExactly(OWNER, "admin");

    shown.restartNodeWith(0, ACLS);
    shown.submitWith(OPEN_CLIENT);
    awaitAdmitted(OWNER, "admin");
  }

  @Test
  void aClusterWithoutAclsIsOpenUntilItsNodeGetsThem() throws IOException {
    assertThat(as("other").status()).isEqualTo(200);
    assertThat(Page.get(shown.page.url()).status()).isEqualTo(200);

    shown.restartNodeWith(0, ACLS);

    awaitAdmitted(OWNER, "admin");
  }

  @Test
  void onlyTheOwnerIsAdmittedUntilSomeMembersNodeHasAnswered() throws IOException {
    shown.application.stopNode(0);
    Address none = new Address(LOOPBACK, 0);
    Member withoutService =
        new Member(
            new ExecutorId(Ids.container(1, 1, 999).container()),
            none,
            NodeId.withoutService(LOOPBACK),
            0);
    shown.application.master().state().register(withoutService, "/rack");
    shown.submitWith(OPEN_CLIENT);
    allow("viewer ");

    assertThat(admitted()).containsExactly(OWNER);
    assertThat(as("other").body()).contains("other may not view", "no node has said yet");

    shown.application.executor(1);
    assertThat(admitted()).containsExactly(OWNER, "admin", "viewer", "other");
  }

  @Test
  void nodesThatDisagreeAdmitThoseWhomAllOfThemDo() throws IOException {
    assertThat(as("other").status()).isEqualTo(200);

    shown.application.conf.set(YARN_ACL_ENABLE, "true");
    shown.application.conf.set(YARN_ADMIN_ACL, "admin,viewer");
    shown.application.executor(1);
    shown.application.conf.set(YARN_ADMIN_ACL, "admin,other");
    shown.application.executor(2);

    awaitAdmitted(OWNER, "admin");
  }

  @Test
  void whatANodeSaidHoldsWhileItIsAway() throws IOException {
    shown.restartNodeWith(0, ACLS);
    shown.submitWith(OPEN_CLIENT);
    awaitAdmitted(OWNER, "admin");

    shown.application.stopNode(0);
    shown.application.conf.set(YARN_ACL_ENABLE, "false");
    // A new node makes the page ask all the nodes again.
    shown.application.executor(1);

    assertThat(admitted()).containsExactly(OWNER, "admin");
  }

  @Test
  void aNodeThatSendsNoSettingsNeitherOpensThePageNorKeepsItClosed() throws IOException {
    shown.application.stopNode(0);
    try (RpcServer old = nodeThatSendsNoSettings()) {
      shown.submitWith(OPEN_CLIENT);
      allow("viewer ");

      awaitAdmitted(OWNER, "viewer");
      assertThat(as("other").body()).contains("too old", "bobbin.view.users");

      shown.application.executor(1);
      awaitAdmitted(OWNER, "admin", "viewer", "other");
    }
  }

  @Test
  void aViewAclOfEveryoneAdmitsAVisitorWithoutAName() throws IOException {
    shown.restartNodeWith(0, ACLS);
    allow("*");

    assertThat(Page.get(shown.page.url()).status()).isEqualTo(200);
  }

  @Test
  void anyoneButTheProxyIsSentToIt() throws IOException {
    Page page = from("127.0.0.9");

    assertThat(page.status()).isEqualTo(302);
    assertThat(page.headers()).contains("http://" + PROXY + redirectPath());
  }

  @Test
  void aDirectVisitPassesOverResourceManagersThatAreDownOrHang() throws IOException {
    int down = Fixtures.freePort();
    HttpServer up = resourceManager(0);
    try (ServerSocket hanging = new ServerSocket(0, 50, InetAddress.getByName(LOOPBACK))) {
      shown.submitWith(
          Map.of(
              RM_HA_ENABLED,
              "true",
              RM_HA_IDS,
              "rm1, rm2, rm3",
              RM_WEBAPP_ADDRESS + ".rm1",
              LOOPBACK + ":" + down,
              RM_WEBAPP_ADDRESS + ".rm2",
              LOOPBACK + ":" + hanging.getLocalPort(),
              RM_WEBAPP_ADDRESS + ".rm3",
              LOOPBACK + ":" + up.getAddress().getPort()));

      awaitRedirectTo(up.getAddress().getPort());
      assertThat(from(LOOPBACK).status()).isEqualTo(200);
    } finally {
      up.stop(0);
    }
    HttpServer back = resourceManager(down);
    try {
      awaitRedirectTo(down);
    } finally {
      back.stop(0);
    }
  }

  private static HttpServer resourceManager(int port) throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress(LOOPBACK, port), 0);
    server.start();
    return server;
  }

  private RpcServer nodeThatSendsNoSettings() {
    ContainerEnvironment environment = shown.application.master().environment();
    NodeDescription description = NodeDescription.newBuilder().setRelease("0.0.1").build();
    return new RpcServer(
        shown.application.master().storage().transport(),
        "old-node",
        new InetSocketAddress(environment.node().host(), environment.node().address().port()),
        ServerLimits.inContainer(1),
        new Authenticator() {
          @Override
          public Secret secretOf(Identity caller) {
            return environment.secret();
          }

          @Override
          public Session admit(Identity caller) {
            return request -> Reply.of(Response.newBuilder().setNodeDescription(description));
          }

          @Override
          public long store() {
            return environment.node().address().store();
          }
        });
  }

  private void allow(String viewers) {
    shown.page.allow(Map.of(ApplicationAccessType.VIEW_APP, viewers));
  }

  private List<String> admitted() throws IOException {
    List<String> admitted = new ArrayList<>();
    for (String user : List.of(OWNER, "admin", "viewer", "other")) {
      int status = as(user).status();
      assertThat(status).isIn(200, 403);
      if (status == 200) {
        admitted.add(user);
      }
    }
    return admitted;
  }

  private void awaitAdmitted(String... users) {
    await().untilAsserted(() -> assertThat(admitted()).containsExactly(users));
  }

  private void awaitRedirectTo(int port) {
    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(
            () -> assertThat(from("127.0.0.9").headers()).contains(":" + port + redirectPath()));
  }

  private Page as(String user) throws IOException {
    return Page.get(shown.page.url() + "api/v1", "Cookie: proxy-user=" + user);
  }

  private Page from(String host) throws IOException {
    return Page.getFrom(host, shown.page.url() + "api/v1?a=b", "Cookie: proxy-user=" + OWNER);
  }

  private static String redirectPath() {
    return "/proxy/redirect/" + Ids.application(1) + "/api/v1?a=b";
  }
}
