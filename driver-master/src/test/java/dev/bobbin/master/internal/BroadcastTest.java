package dev.bobbin.master.internal;

import static dev.bobbin.protocol.testing.Fixtures.flipByte;
import static dev.bobbin.protocol.testing.Fixtures.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.block.BlockId;
import dev.bobbin.codec.Codecs;
import dev.bobbin.master.internal.LocalApplication.Executor;
import dev.bobbin.protocol.internal.BlockGroup;
import dev.bobbin.storage.DataLostException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BroadcastTest {
  private static final int PIECE = 4 << 20;

  @RegisterExtension final LocalApplication application = new LocalApplication();

  /** The length of a value of this size takes four bytes more. */
  @ParameterizedTest
  @CsvSource({"0, 1", PIECE - 5 + ", 1", PIECE - 4 + ", 2", 2 * PIECE + ", 3"})
  void aValueArrivesInPiecesAndIsDecodedOnce(int size, int pieces) {
    byte[] value = randomBytes(size, 1);
    application.master().blockManager().putBroadcast(7, value, Codecs.BYTES);
    Executor executor = application.executor(1);
    byte[] copy = executor.blocks().getBroadcast(7, Codecs.BYTES);
    assertThat(copy).isEqualTo(value).isSameAs(executor.blocks().getBroadcast(7, Codecs.BYTES));
    assertThat(application.fileNames(1)).hasSize(pieces);
  }

  @Test
  void aBroadcastThatWasRemovedIsGoneEverywhere() {
    application.master().blockManager().putBroadcast(7, "value", Codecs.STRING);
    Executor executor = application.executor(1);
    executor.blocks().getBroadcast(7, Codecs.STRING);
    application.master().remove(BlockGroup.broadcast(7));
    assertThat(application.fileNames()).isEmpty();
    assertThatThrownBy(() -> executor.blocks().getBroadcast(7, Codecs.STRING))
        .isInstanceOf(DataLostException.class);
  }

  @Test
  void aDamagedPieceIsFetchedFromAnotherSource() throws IOException {
    application.master().blockManager().putBroadcast(7, "value", Codecs.STRING);
    application.executor(1).blocks().getBroadcast(7, Codecs.STRING);
    Path piece = application.fileOf(new BlockId.BroadcastPiece(7, 0));
    flipByte(piece, Files.size(piece) - 1);
    assertThat(application.executor(2).blocks().getBroadcast(7, Codecs.STRING)).isEqualTo("value");
  }
}
