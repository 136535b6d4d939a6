package dev.bobbin.service.internal.front.bobbin;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.auth.Identity;
import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.ServiceData;
import dev.bobbin.protocol.internal.format.ServiceMetadata;
import dev.bobbin.protocol.internal.rpc.Authenticator;
import dev.bobbin.protocol.internal.rpc.RpcServer;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.rpc.Transport;
import dev.bobbin.protocol.internal.wire.Status;
import dev.bobbin.service.internal.front.CopyTarget;
import dev.bobbin.service.internal.runtime.Front;
import dev.bobbin.service.internal.runtime.FrontContext;
import dev.bobbin.service.internal.runtime.NodeRuntime;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The front for Bobbin's own protocol. It admits the containers of each application's latest
 * attempt, and the nodes that bring copies for the applications of other fronts.
 */
public final class BobbinFront implements Front, Authenticator {
  private final FrontContext node;

  /** Restores the applications of an earlier run. */
  public BobbinFront(FrontContext node) {
    this.node = node;
    node.recovery()
        .loadAll("application_", ApplicationRecord::decode)
        .forEach(
            (id, record) ->
                node.applications()
                    .restore(new BobbinApplication(id, record.secret(), node), record.attempt()));
  }

  @Override
  public String service() {
    return NodeRuntime.MAIN_SERVICE;
  }

  @Override
  public boolean accepts(ByteBuffer data) {
    return ServiceData.isBobbins(data);
  }

  @Override
  public void register(String application, String user, int attempt, ByteBuffer data) {
    node.applications()
        .register(new BobbinApplication(application, ServiceData.decode(data), node), attempt);
  }

  /** Starts to load the restored applications' files. The server already speaks this protocol. */
  @Override
  public ByteBuffer listen(RpcServer server) {
    node.applications().all(BobbinApplication.class).forEach(BobbinApplication::loadInBackground);
    return new ServiceMetadata(server.port(), Transport.VERSION, store()).encode();
  }

  @Override
  public long store() {
    return node.store();
  }

  @Override
  public Secret secretOf(Identity caller) {
    CopyTarget peer = copyTargetOf(caller);
    if (peer != null) {
      return peer.credentials().secret();
    }
    BobbinApplication known =
        node.applications().find(caller.application(), BobbinApplication.class);
    if (known == null) {
      throw new StatusException(
          Status.UNKNOWN_APPLICATION,
          "No container of %s was started on this node with Bobbin's service data"
              .formatted(caller.application()));
    }
    return known.secret();
  }

  /** Returns the application of another front, if the caller is one of its other nodes. */
  private @Nullable CopyTarget copyTargetOf(Identity caller) {
    return caller.isContainer()
        ? null
        : node.applications().find(caller.application(), CopyTarget.class);
  }

  @Override
  public Session admit(Identity caller) {
    CopyTarget peer = copyTargetOf(caller);
    if (peer != null) {
      return request -> peer.receiver().serve(request);
    }
    node.applications().observeAttempt(caller.application(), caller.attempt());
    BobbinApplication application =
        node.applications().find(caller.application(), BobbinApplication.class);
    AttemptStore store = application == null ? null : application.storeOf(caller);
    if (application == null || store == null) {
      throw StatusException.fenced(
          caller + " does not belong to the application's running attempt");
    }
    Session session = new StoreSession(node, store, caller, application.secret());
    AtomicBoolean recorded = new AtomicBoolean();
    return request -> {
      // Acknowledge nothing before the record is written, or a restart would delete it.
      if (!recorded.get()) {
        node.applications().awaitRecorded(application);
        recorded.set(true);
      }
      return session.serve(request);
    };
  }
}
