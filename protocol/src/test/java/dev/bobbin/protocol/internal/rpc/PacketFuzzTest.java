package dev.bobbin.protocol.internal.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.EncodedLocations;
import dev.bobbin.protocol.internal.format.SegmentHeader;
import dev.bobbin.protocol.internal.format.SegmentTable;
import dev.bobbin.protocol.internal.format.ServiceData;
import dev.bobbin.protocol.internal.format.ServiceMetadata;
import dev.bobbin.protocol.testing.Corpus;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Packets, and the small formats that travel in them or beside them. */
public final class PacketFuzzTest {
  @Test
  void keptInputsAreParsedOrRefused() throws IOException {
    assertThat(Corpus.of(PacketFuzzTest.class))
        .isNotEmpty()
        .allSatisfy(PacketFuzzTest::fuzzerTestOneInput);
  }

  public static void fuzzerTestOneInput(byte[] input) {
    for (byte[] stream : List.of(input, asPackets(input))) {
      for (boolean authenticated : List.of(false, true)) {
        assertThat(decode(stream, 7, authenticated))
            .as("however the bytes arrive")
            .isEqualTo(decode(stream, Integer.MAX_VALUE, authenticated));
      }
    }
    Corpus.accepts(() -> SegmentHeader.read(new ByteArrayInputStream(input)));
    Corpus.accepts(() -> ServiceMetadata.decode(ByteBuffer.wrap(input)));
    Corpus.accepts(() -> ServiceData.decode(ByteBuffer.wrap(input)));
    Corpus.accepts(() -> EncodedLocations.decode(Corpus.sealed(input).array()));
    long[] assigned = {0};
    if (Corpus.accepts(
        () ->
            SegmentTable.read(
                new ByteArrayInputStream(Corpus.sealed(input).array()),
                4,
                100,
                "spill",
                (partition, length) -> assigned[0] += length))) {
      assertThat(assigned[0]).isEqualTo(100);
    }
  }

  /** Reads the input as a type, a length and a body, again and again, and gives each its checks. */
  private static byte[] asPackets(byte[] input) {
    ByteArrayOutputStream stream = new ByteArrayOutputStream();
    for (ByteBuffer in = ByteBuffer.wrap(input); in.remaining() >= 1 + Integer.BYTES; ) {
      byte type = in.get();
      int length = in.getInt();
      int body = Math.max(0, Math.min(length - Checksums.BYTES, in.remaining()));
      ByteBuffer packet =
          ByteBuffer.allocate(Packet.HEADER_BYTES + body + Checksums.BYTES)
              .putInt(length)
              .put(type)
              .putInt(1)
              .putInt(Checksums.ofNumbers(length, type, 1));
      stream.writeBytes(Checksums.seal(packet.put(input, in.position(), body)).array());
      in.position(in.position() + body);
    }
    return stream.toByteArray();
  }

  private static String decode(byte[] stream, int bytesPerRead, boolean authenticated) {
    PacketDecoder decoder = new PacketDecoder();
    if (authenticated) {
      decoder.authenticated(2048);
    }
    EmbeddedChannel channel = new EmbeddedChannel(decoder);
    try {
      for (long start = 0; start < stream.length; start += bytesPerRead) {
        channel.writeInbound(
            Unpooled.copiedBuffer(
                stream, (int) start, (int) Math.min(bytesPerRead, stream.length - start)));
      }
    } catch (DecoderException e) {
      assertThat(e).hasCauseInstanceOf(StatusException.class);
    }
    StringBuilder seen = new StringBuilder();
    for (Packet packet; (packet = channel.readInbound()) != null; ) {
      if (packet instanceof Packet.Data data) {
        assertThat(authenticated).isTrue();
        seen.append(ByteBufUtil.hexDump(data.bytes()));
        data.bytes().release();
      } else if (packet instanceof Packet.Message message) {
        seen.append(message.type())
            .append(HexFormat.of().formatHex(message.payload().toByteArray()));
      }
    }
    channel.finishAndReleaseAll();
    return seen.toString();
  }
}
