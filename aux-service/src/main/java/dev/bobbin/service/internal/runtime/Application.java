package dev.bobbin.service.internal.runtime;

import dev.bobbin.protocol.internal.auth.Identity;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * An application as one front knows it: an entry of {@link Applications}. Each front has its own
 * subclass. The table calls the hooks on YARN's dispatcher or an event loop, so they must not
 * block.
 */
public abstract class Application {
  /** How an application's recovery record is written. */
  public enum Durability {
    /** Nothing is written, so a restart loses the application. */
    NONE,
    /** The record survives the death of the process, but perhaps not a power loss. */
    UNFORCED,
    /** The record survives a power loss. */
    FORCED
  }

  private final String id;
  final Durability durability;

  // Both change under the table's lock, and are read without it.
  volatile int attempt;
  volatile byte[] secret;

  /** What was last measured in its {@link #ownFolders}. */
  volatile long ownBytes;

  protected Application(String id, byte[] secret, Durability durability) {
    this.id = id;
    this.secret = secret;
    this.durability = durability;
  }

  public final String id() {
    return id;
  }

  /** Returns the highest attempt that the node has seen, or zero. */
  protected final int attempt() {
    return attempt;
  }

  /** Returns the secret that its callers must prove. */
  protected final byte[] secretBytes() {
    return secret.clone();
  }

  /** Returns where its records are kept, if not in the service's own recovery folder. */
  protected Optional<RecoveryState> ownRecovery() {
    return Optional.empty();
  }

  /** Returns the name of its recovery record, which no other front may use. */
  protected abstract String recordName();

  protected abstract ByteBuffer encodeRecord();

  /** Returns the names of the further records that are deleted when it ends. */
  protected Stream<String> otherRecordNames() {
    return Stream.empty();
  }

  /** Returns the name of its engine, in lower case. */
  protected abstract String engine();

  /** Returns its bytes in the node's store. */
  protected long storedBytes() {
    return 0;
  }

  /** Returns the folders in which it writes files itself. */
  protected List<Path> ownFolders() {
    return List.of();
  }

  final long diskBytes() {
    return storedBytes() + ownBytes;
  }

  /** Returns the folder of its store, which is kept through a restart. */
  protected Optional<String> storeFolder() {
    return Optional.empty();
  }

  /**
   * Returns why its data stays on a draining node while it reports nothing to the {@link Drain}, or
   * nothing if it has no data here.
   */
  protected Optional<String> obstacleWithoutReport() {
    return Optional.empty();
  }

  /** Is called when a higher attempt than before is seen. */
  protected void attemptStarted(int attempt) {}

  protected void containerStarted(Identity container) {}

  /** Is called when a container has ended; {@code disconnect} closes its connections. */
  protected void containerStopped(Identity container, Runnable disconnect) {}

  /** Returns the id, for log lines. */
  @Override
  public String toString() {
    return id;
  }

  /** Releases what the application holds on the node. */
  protected abstract void end();
}
