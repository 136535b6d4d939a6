package dev.bobbin.service.internal.front.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.testing.Corpus;
import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.FrameDecoder;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

public final class SparkFuzzTest {
  @Test
  void keptInputsAreReadOrRefused() throws IOException {
    assertThat(Corpus.of(SparkFuzzTest.class))
        .isNotEmpty()
        .allSatisfy(SparkFuzzTest::fuzzerTestOneInput);
  }

  /**
   * The input is tried as a connection's bytes, as a list of blocks, as a bundle and as a recovery
   * record.
   */
  public static void fuzzerTestOneInput(byte[] input) {
    assertThat(framesIn(input, 1)).isEqualTo(framesIn(input, Math.max(1, input.length)));
    Corpus.accepts(
        () -> {
          // A list that was accepted has every block that it counts.
          BlockList blocks = new BlockList.ByNumber(new Fields(ByteBuffer.wrap(input)));
          assertThatCode(() -> IntStream.range(0, blocks.size()).forEach(block -> blocks.next()))
              .doesNotThrowAnyException();
        });
    Corpus.accepts(
        () -> {
          BundleRequest bundle = new BundleRequest(new Fields(ByteBuffer.wrap(input)));
          assertThatCode(() -> IntStream.range(0, bundle.size).forEach(range -> bundle.next()))
              .doesNotThrowAnyException();
        });
    Corpus.accepts(
        () -> {
          SparkRecords.Registration record =
              SparkRecords.Registration.decode(Corpus.sealed(input), "executor");
          assertThat(SparkRecords.Registration.decode(record.encode(), "executor"))
              .isEqualTo(record);
        });
    Corpus.accepts(
        () -> {
          SparkRecords.Application record =
              SparkRecords.Application.decode(Corpus.sealed(input), "application");
          assertThat(SparkRecords.Application.decode(record.encode(), "application"))
              .isEqualTo(record);
        });
  }

  /** Returns the frames up to the first that is refused. */
  private static List<Object> framesIn(byte[] input, int bytesPerRead) {
    FrameDecoder decoder = new FrameDecoder();
    decoder.admit();
    EmbeddedChannel channel = new EmbeddedChannel(decoder);
    try {
      for (int start = 0; start < input.length; start += bytesPerRead) {
        channel.writeInbound(Unpooled.copiedBuffer(input, start, bytesPerRead));
      }
    } catch (DecoderException e) {
      assertThat(e).hasCauseInstanceOf(StatusException.class);
    }
    List<Object> frames = List.copyOf(channel.inboundMessages());
    channel.finishAndReleaseAll();
    return frames;
  }
}
