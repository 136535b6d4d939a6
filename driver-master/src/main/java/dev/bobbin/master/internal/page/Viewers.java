package dev.bobbin.master.internal.page;

import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.settings.Acls;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.AclSettings;
import dev.bobbin.protocol.internal.wire.NodeDescription;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.authorize.AccessControlList;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Decides who may see the page. The job's configuration comes from a client, which may lack the
 * cluster's ACL settings, so they are taken from the members' nodes.
 *
 * <ul>
 *   <li>The owner is always admitted, and nobody else is until a node has answered.
 *   <li>From then on, so are those in the application's view ACL.
 *   <li>Anyone else needs the consent of every node that has sent its settings, of at least one,
 *       and of the job's configuration. A node's last answer holds while it is away.
 * </ul>
 *
 * Nodes are asked only when someone other than the owner comes, and that request waits for them.
 */
final class Viewers {
  private static final Duration FRESH_FOR = Duration.ofSeconds(2);

  /** Longer than usual, because without any answer the visitor has to be refused. */
  private static final Duration FIRST_TIMEOUT = Duration.ofSeconds(5);

  private record Asked(List<NodeId> nodes, long nanos) {}

  private final MasterServer master;
  private final AclSettings ofJob;
  private final String application;
  private final String owner;

  /** By host and port, so that a node that has lost its store replaces its earlier answer. */
  private final Map<Address, NodeDescription> answers = new ConcurrentHashMap<>();

  private volatile Asked asked = new Asked(List.of(), System.nanoTime());
  private volatile String viewAcl = YarnConfiguration.DEFAULT_YARN_APP_ACL;

  Viewers(MasterServer master, Configuration conf, String application, String owner) {
    this.master = master;
    this.application = application;
    this.owner = owner;
    ofJob = Acls.of(conf);
  }

  void allow(Map<ApplicationAccessType, String> acls) {
    viewAcl =
        acls.getOrDefault(ApplicationAccessType.VIEW_APP, YarnConfiguration.DEFAULT_YARN_APP_ACL);
  }

  /** Returns nothing if the user may look. The name is absent if the proxy gave none. */
  Optional<Answer> refusalOf(Optional<String> name) {
    Optional<UserGroupInformation> user = name.map(UserGroupInformation::createRemoteUser);
    if (user.filter(known -> known.getShortUserName().equals(owner)).isPresent()) {
      return Optional.empty();
    }
    askNodes();
    String refused = name.orElse("A user without a name") + " may not view " + application;
    if (answers.isEmpty()) {
      return Optional.of(
          Answer.forbiddenForNow(
              refused
                  + ": no node has said yet who may, beside its owner. Try again when it has an executor."));
    }
    List<AclSettings> ofNodes =
        answers.values().stream()
            .filter(NodeDescription::hasAcls)
            .map(NodeDescription::getAcls)
            .distinct()
            .toList();
    boolean clusterAdmits =
        !ofNodes.isEmpty() && ofNodes.stream().allMatch(node -> admits(node, user));
    if ((clusterAdmits && admits(ofJob, user)) || lists(viewAcl, user)) {
      return Optional.empty();
    }
    return Optional.of(
        Answer.error(
            HttpResponseStatus.FORBIDDEN,
            "%s%s. Its owner can allow that with %s."
                .formatted(
                    refused,
                    ofNodes.isEmpty() ? ": the service on its nodes is too old to say who may" : "",
                    Settings.VIEW_USERS.key())));
  }

  private void askNodes() {
    List<NodeId> nodes = master.state().nodes();
    Asked last = asked;
    if (nodes.equals(last.nodes()) && System.nanoTime() - last.nanos() < FRESH_FOR.toNanos()) {
      return;
    }
    NodeSurvey.of(nodes, master.client(), answers.isEmpty() ? FIRST_TIMEOUT : NodeSurvey.TIMEOUT)
        .forEach(
            (node, answer) -> answers.put(new Address(node.host(), node.address().port()), answer));
    asked = new Asked(nodes, System.nanoTime());
  }

  private static boolean admits(AclSettings settings, Optional<UserGroupInformation> user) {
    return !settings.getEnabled() || lists(settings.getAdmins(), user);
  }

  private static boolean lists(String acl, Optional<UserGroupInformation> user) {
    AccessControlList list = new AccessControlList(acl);
    return user.map(list::isUserAllowed).orElseGet(list::isAllAllowed);
  }
}
