package dev.bobbin.codec;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class KryoEnginesTest {
  private final KryoEngines engines = new KryoEngines(ValueKryo::new);

  private KryoEngine use(boolean succeeds) {
    KryoEngines.Slot slot = engines.take();
    KryoEngine engine = engines.engineOf(slot);
    slot.release(succeeds);
    return engine;
  }

  private static KryoEngine onAThreadThatEnds(Callable<KryoEngine> work) throws Exception {
    FutureTask<KryoEngine> task = new FutureTask<>(work);
    Thread thread = new Thread(task);
    thread.start();
    thread.join();
    return task.get();
  }

  @Test
  void aThreadKeepsItsEngineUntilThatFails() {
    KryoEngine first = use(true);

    assertThat(use(false)).isSameAs(first);
    assertThat(use(true)).isNotSameAs(first);
  }

  @Test
  void aCodecThatASerializerCallsHasAnEngineOfItsOwn() {
    KryoEngines.Slot slot = engines.take();
    KryoEngine outer = engines.engineOf(slot);
    KryoEngine inner = use(true);

    assertThat(use(true)).isSameAs(inner).isNotSameAs(outer);
    slot.release(true);
    assertThat(use(true)).isSameAs(outer);
  }

  @Test
  void anEngineIsTakenOverOnlyFromAThreadThatHasEnded() throws Exception {
    KryoEngine own = use(true);
    KryoEngine second = onAThreadThatEnds(() -> use(true));

    assertThat(second).isNotSameAs(own);
    assertThat(onAThreadThatEnds(() -> use(true))).isSameAs(second);
  }
}
