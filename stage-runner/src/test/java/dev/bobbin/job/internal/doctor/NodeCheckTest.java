package dev.bobbin.job.internal.doctor;

import static dev.bobbin.protocol.testing.Fixtures.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.executor.internal.cluster.ContainerEnvironment;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Release;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.format.ServiceMetadata;
import dev.bobbin.protocol.internal.rpc.Authenticator;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.ServerLimits;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.wire.NodeDescription;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.Status;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class NodeCheckTest {
  @RegisterExtension
  final LocalApplication application =
      new LocalApplication(Map.of(YarnConfiguration.NM_RECOVERY_SUPERVISED, "true"));

  @Test
  void aHealthyNodeHasNoFindingUntilItsPortIsClosed() {
    application.executor(1);
    Address node = application.address(1);
    assertThat(check(node)).isEmpty();

    application.stopNode(1);

    assertThat(check(node))
        .singleElement()
        .satisfies(
            finding -> {
              assertThat(finding.problem()).contains("Port " + node.port() + " cannot be reached");
              assertThat(finding.fix()).contains("bobbin.service.port");
            });
    application.restartNode(1, true);
  }

  @Test
  void anotherReleaseAndRecoveryThatIsOffAreFoundBesideAFullDisk() {
    NodeDescription description = NodeDescription.newBuilder().setRelease("0.0.1").build();
    try (RpcServer old =
        serverWith(
            caller ->
                request -> {
                  if (request.hasPutBlock()) {
                    throw new StatusException(Status.NO_ROOM, "full");
                  }
                  return Reply.of(Response.newBuilder().setNodeDescription(description));
                })) {
      assertThat(check(new Address(LOOPBACK, old.port())))
          .extracting(Finding::toString)
          .satisfiesExactly(
              text -> assertThat(text).contains("Version mismatch", "0.0.1", Release.VERSION),
              text ->
                  assertThat(text).contains("Recovery is off", "yarn.nodemanager.recovery.enabled"),
              text -> assertThat(text).contains("full", "yarn.nodemanager.local-dirs"));
    }
  }

  @Test
  void aServiceThatRefusesThisVersionIsAMismatch() {
    try (RpcServer newer =
        serverWith(
            caller -> {
              throw new StatusException(Status.UNSUPPORTED_VERSION, "2 to 3");
            })) {
      assertThat(check(new Address(LOOPBACK, newer.port())))
          .singleElement()
          .asString()
          .contains("Version mismatch", "2 to 3", "how to upgrade");
    }
  }

  @Test
  void anotherServiceUnderTheNameIsToldFromBobbin() {
    assertThat(
            new NodeCheck(application.master().client(), "bobbin")
                .of(LOOPBACK, ByteBuffer.allocate(4)))
        .singleElement()
        .asString()
        .contains("is not Bobbin", "yarn.nodemanager.aux-services.bobbin.class");
  }

  private RpcServer serverWith(Function<Identity, Session> sessions) {
    ContainerEnvironment self = application.master().environment();
    return new RpcServer(
        application.master().driverTransport(),
        "other",
        new InetSocketAddress(LOOPBACK, 0),
        ServerLimits.inContainer(1),
        Authenticator.forAttempt(self.self(), self.secret(), sessions));
  }

  private List<Finding> check(Address node) {
    return new NodeCheck(application.master().client(), "bobbin")
        .of(
            node.host(),
            new ServiceMetadata(node.port(), Transport.VERSION, node.store()).encode());
  }
}
