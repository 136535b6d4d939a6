package dev.bobbin.executor.internal.cluster;

import dev.bobbin.block.StorageException;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.ExecutorId;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.NodeId;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.ServiceMetadata;
import dev.bobbin.protocol.internal.settings.Settings;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationConstants.Environment;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.util.AuxiliaryServiceHelper;

/**
 * A container's identity, secret, node and local directories.
 *
 * @param node the service on this container's node, whose host the container listens on too
 * @param localDirs the container's own folders, which YARN deletes when it ends
 */
public record ContainerEnvironment(
    Identity self, Secret secret, NodeId node, List<Path> localDirs) {
  /** The environment variable that holds the master's address. */
  public static final String MASTER_VARIABLE = "BOBBIN_MASTER";

  /** The name of the secret in Hadoop's {@code Credentials}. */
  public static final String SECRET_ALIAS = "bobbin.secret";

  /** Returns the master's address, which it has left in this container's environment. */
  public static Address masterOfThisContainer() {
    return Address.parse(variable(MASTER_VARIABLE));
  }

  /** Reads what YARN and the master left in the environment and the credentials. */
  public static ContainerEnvironment ofThisContainer(Configuration conf) {
    String host = variable(Environment.NM_HOST.key());
    String service = Settings.SERVICE_NAME.get(conf);
    ByteBuffer metadata = AuxiliaryServiceHelper.getServiceDataFromEnv(service, System.getenv());
    if (metadata == null) {
      throw new StorageException(serviceMissing(host, service), null);
    }
    ServiceMetadata node = ServiceMetadata.decode(metadata);
    return ofThisContainer(new NodeId(new Address(host, node.port(), node.store())));
  }

  /** Reads the environment of a job's driver, which needs no service and so can run on any node. */
  public static ContainerEnvironment ofDriver() {
    return ofThisContainer(NodeId.withoutService(variable(Environment.NM_HOST.key())));
  }

  private static ContainerEnvironment ofThisContainer(NodeId node) {
    String container = variable(Environment.CONTAINER_ID.key());
    byte[] secret =
        Io.call(UserGroupInformation::getCurrentUser)
            .getCredentials()
            .getSecretKey(new Text(SECRET_ALIAS));
    if (secret == null) {
      throw notPrepared("secret");
    }
    List<Path> localDirs =
        Arrays.stream(variable(Environment.LOCAL_DIRS.key()).split(","))
            .map(dir -> Path.of(dir, container))
            .toList();
    return new ContainerEnvironment(
        Identity.of(ContainerId.fromString(container)), Secret.of(secret), node, localDirs);
  }

  /** Returns where this container's NodeManager serves logs, or zero outside YARN. */
  static int nodeHttpPort() {
    return Integer.parseInt(System.getenv().getOrDefault(Environment.NM_HTTP_PORT.key(), "0"));
  }

  /** Returns the port by which YARN names this container's NodeManager, or zero outside YARN. */
  static int nodeManagerPort() {
    return Integer.parseInt(System.getenv().getOrDefault(Environment.NM_PORT.key(), "0"));
  }

  public ExecutorId executor() {
    return new ExecutorId(self.container());
  }

  /** Returns the message for a node that lacks the service, which says how to install it. */
  public static String serviceMissing(String node, String service) {
    return ("The NodeManager of %s has no aux service named '%s'. Install Bobbin there: copy bobbin-aux-service.jar to the node, add the lines of"
            + " conf/yarn-site.xml and restart the NodeManager (docs/operations.md). If it is installed under another name, set %s.")
        .formatted(node, service, Settings.SERVICE_NAME.key());
  }

  private static String variable(String name) {
    String value = System.getenv(name);
    if (value == null) {
      throw notPrepared(name);
    }
    return value;
  }

  private static StorageException notPrepared(String missing) {
    return new StorageException(
        "This process has no %s. It must run in a YARN container whose launch context went through BlockManagerMaster.prepareApplicationMaster or prepareContainer."
            .formatted(missing),
        null);
  }
}
