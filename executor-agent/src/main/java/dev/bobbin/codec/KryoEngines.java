package dev.bobbin.codec;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives each thread an engine of its own, so that a record costs no set-up and no lock. An engine
 * takes long to learn its classes, so a new thread takes over that of one which has ended.
 */
final class KryoEngines {
  static final KryoEngines WITH_REFERENCES = new KryoEngines(ValueKryo::new);
  static final KryoEngines WITHOUT_REFERENCES = new KryoEngines(KeyKryo::new);

  /** How many engines are kept for later threads. Any more go with their own. */
  private static final int MAX_KEPT = 64;

  /** Holds an engine for one thread. A serializer that calls a codec in turn gets the inner one. */
  static final class Slot {
    @Nullable KryoEngine engine;
    @Nullable Slot inner;
    boolean busy;

    /** Ends a use. An engine that has failed is in an unknown state, and is dropped. */
    void release(boolean succeeded) {
      if (!succeeded) {
        engine = null;
      }
      busy = false;
    }
  }

  private record Kept(WeakReference<Thread> owner, Slot slot) {
    /** Some pools clear their threads' locals after each task, so an owner may come again. */
    boolean isFree() {
      Thread thread = owner.get();
      return thread == null || !thread.isAlive() || thread.equals(Thread.currentThread());
    }
  }

  private final Supplier<ExactKryo> kryos;
  private final ThreadLocal<Slot> own = ThreadLocal.withInitial(this::claim);

  @GuardedBy("this")
  private final List<Kept> kept = new ArrayList<>();

  KryoEngines(Supplier<ExactKryo> kryos) {
    this.kryos = kryos;
  }

  /** Returns a slot of this thread, which is busy until it is released. */
  Slot take() {
    Slot slot = own.get();
    while (slot.busy) {
      slot.inner = slot.inner != null ? slot.inner : new Slot();
      slot = slot.inner;
    }
    slot.busy = true;
    return slot;
  }

  /** Returns a slot's engine, which looks classes up as this thread does. */
  KryoEngine engineOf(Slot slot) {
    KryoEngine engine = slot.engine;
    if (engine == null) {
      engine = new KryoEngine(kryos.get());
      slot.engine = engine;
    }
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    if (engine.kryo.getClassLoader() != loader) {
      engine.kryo.setClassLoader(requireNonNullElse(loader, KryoEngine.class.getClassLoader()));
    }
    return engine;
  }

  private synchronized Slot claim() {
    Optional<Kept> free = kept.stream().filter(Kept::isFree).findFirst();
    free.ifPresent(kept::remove);
    Slot slot = free.map(Kept::slot).orElseGet(Slot::new);
    if (kept.size() < MAX_KEPT) {
      kept.add(new Kept(new WeakReference<>(Thread.currentThread()), slot));
    }
    return slot;
  }
}
