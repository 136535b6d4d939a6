package dev.bobbin.service.internal;

import dev.bobbin.protocol.internal.auth.Secret;
import dev.bobbin.protocol.internal.format.ServiceData;
import dev.bobbin.service.internal.front.bobbin.BobbinFront;
import dev.bobbin.service.internal.front.spark.SparkFront;
import dev.bobbin.service.internal.runtime.Front;
import dev.bobbin.service.internal.runtime.FrontContext;
import dev.bobbin.service.internal.runtime.NodeRuntime;
import dev.bobbin.service.internal.runtime.NodeSettings;
import dev.bobbin.service.internal.storage.disk.DiskLocks;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Wires the service together: one {@link NodeRuntime}, and its fronts. */
public final class NodeServer implements AutoCloseable {
  private final NodeRuntime runtime;

  /** Locks the local directories, and starts. */
  public NodeServer(NodeSettings settings) {
    this(settings, otherFronts(settings), new DiskLocks(settings.localDirs()));
  }

  /** Starts on directories that are already locked. The locks are closed with this. */
  public NodeServer(NodeSettings settings, DiskLocks locks) {
    this(settings, otherFronts(settings), locks);
  }

  private NodeServer(
      NodeSettings settings, List<Function<FrontContext, Front>> otherFronts, DiskLocks locks) {
    runtime = new NodeRuntime(settings, locks, System::nanoTime, BobbinFront::new, otherFronts);
  }

  /** Returns the fronts beside Bobbin's own. A new front is one more line here. */
  private static List<Function<FrontContext, Front>> otherFronts(NodeSettings settings) {
    List<Function<FrontContext, Front>> fronts = new ArrayList<>();
    SparkFront.configure(settings).ifPresent(fronts::add);
    return fronts;
  }

  public NodeRuntime runtime() {
    return runtime;
  }

  public int port() {
    return runtime.port();
  }

  public long store() {
    return runtime.store();
  }

  /** Registers an application with Bobbin's front, as a container's service data would. */
  public void applicationStarted(String application, Secret secret) {
    runtime.applicationStarted(
        NodeRuntime.MAIN_SERVICE, application, "", ServiceData.encode(secret));
  }

  @Override
  public void close() {
    runtime.close();
  }
}
