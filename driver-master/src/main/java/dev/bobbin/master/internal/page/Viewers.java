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
import java.util.function.LongSupplier;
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
  private static final Duration MAX_ANSWER_AGE = Duration.ofSeconds(2);

  /** The timeout until some node has answered. It is long, as the visitor is refused otherwise. */
  private static final Duration FIRST_TIMEOUT = Duration.ofSeconds(5);

  private record Survey(List<NodeId> nodes, long nanos) {}

  private final MasterServer master;
  private final AclSettings ofJob;
  private final String application;
  private final String owner;
  private final LongSupplier nanoClock;

  /** Each node's last answer, by host and port, so that a new store replaces the old one's. */
  private final Map<Address, NodeDescription> answers = new ConcurrentHashMap<>();

  private volatile Survey lastSurvey = new Survey(List.of(), 0);
  private volatile String viewAcl = YarnConfiguration.DEFAULT_YARN_APP_ACL;

  Viewers(MasterServer master, Configuration conf, String owner, LongSupplier nanoClock) {
    this.nanoClock = nanoClock;
    this.master = master;
    application = master.environment().self().application();
    this.owner = owner;
    ofJob = Acls.of(conf);
  }

  void allow(Map<ApplicationAccessType, String> acls) {
    viewAcl =
        acls.getOrDefault(ApplicationAccessType.VIEW_APP, YarnConfiguration.DEFAULT_YARN_APP_ACL);
  }

  /** Returns the refusal for a user who may not see the page. The proxy may have given no name. */
  Optional<Answer> refusalOf(Optional<String> name) {
    Optional<UserGroupInformation> user = name.map(UserGroupInformation::createRemoteUser);
    if (user.filter(known -> known.getShortUserName().equals(owner)).isPresent()) {
      return Optional.empty();
    }
    askNodes();
    String refused = name.orElse("A user without a name") + " may not view " + application;
    if (answers.isEmpty()) {
      String why =
          ": no node has said yet who may, other than its owner. Try again when it has an executor.";
      return Optional.of(Answer.forbiddenForNow(refused + why));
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
    String why = ofNodes.isEmpty() ? ": the service on its nodes is too old to say who may" : "";
    String remedy = ". Its owner can allow that with " + Settings.VIEW_USERS.key() + ".";
    return Optional.of(Answer.error(HttpResponseStatus.FORBIDDEN, refused + why + remedy));
  }

  private void askNodes() {
    List<NodeId> nodes = master.state().nodes();
    Survey last = lastSurvey;
    if (nodes.equals(last.nodes())
        && nanoClock.getAsLong() - last.nanos() < MAX_ANSWER_AGE.toNanos()) {
      return;
    }
    NodeSurvey.of(nodes, master.client(), answers.isEmpty() ? FIRST_TIMEOUT : NodeSurvey.TIMEOUT)
        .forEach(
            (node, answer) -> answers.put(new Address(node.host(), node.address().port()), answer));
    lastSurvey = new Survey(nodes, nanoClock.getAsLong());
  }

  private static boolean admits(AclSettings settings, Optional<UserGroupInformation> user) {
    return !settings.getEnabled() || lists(settings.getAdmins(), user);
  }

  private static boolean lists(String acl, Optional<UserGroupInformation> user) {
    AccessControlList list = new AccessControlList(acl);
    return user.map(list::isUserAllowed).orElseGet(list::isAllAllowed);
  }
}
