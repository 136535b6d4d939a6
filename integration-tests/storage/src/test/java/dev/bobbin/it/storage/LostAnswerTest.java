package dev.bobbin.it.storage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.codec.Codecs;
import dev.bobbin.master.internal.LocalApplication;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.testing.Wire;
import dev.bobbin.storage.MapOutputWriter;
import dev.bobbin.storage.Shuffle;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Commits whose answers are cut off on their way back. */
class LostAnswerTest {
  private static final Shuffle<Long, Long> SHUFFLE = Shuffle.of(1, 1, Codecs.LONG, Codecs.LONG);

  /** Several, since a cut may hit the answer to a heartbeat instead. */
  private static final int MAPS = 4;

  @RegisterExtension final LocalApplication application = new LocalApplication();

  @Test
  void aCommitAsksTheMasterAgainAndLearnsWhetherItWon() throws IOException {
    application.master().state().registerShuffle(SHUFFLE.id(), MAPS);
    try (Wire wire = new Wire(application.master().address())) {
      Executor executor = application.executor(1, wire);

      for (int map = 0; map < MAPS; map++) {
        for (int attempt = 0; attempt < 2; attempt++) {
          try (MapOutputWriter<Long, Long> writer =
              executor.blocks().writer(SHUFFLE, map, attempt)) {
            writer.write(1L, 1L);
            wire.toClient.cutAfter(0);
            assertThat(writer.commit()).isEqualTo(attempt == 0);
          }
        }
      }

      assertThat(application.master().state().missingMaps(1).isEmpty()).isTrue();
      assertThat(application.fileNames())
          .hasSize(2 * MAPS)
          .allMatch(name -> name.matches("shuffle_1_._0.*"));
      executor.blocks().close();
    }
  }
}
