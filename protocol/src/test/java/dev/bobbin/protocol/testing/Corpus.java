package dev.bobbin.protocol.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/**
 * The inputs that are kept for a fuzz target: a resource beside its class, with a line of hex for
 * each.
 */
public final class Corpus {
  private Corpus() {}

  public static List<byte[]> of(Class<?> target) throws IOException {
    try (InputStream in = target.getResourceAsStream(target.getSimpleName() + ".hex")) {
      return new String(in.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> !line.startsWith("#"))
          .map(HexFormat.of()::parseHex)
          .toList();
    }
  }

  /** Appends a valid checksum, which a fuzzer would never find. */
  public static ByteBuffer sealed(byte[] bytes) {
    return Checksums.seal(ByteBuffer.allocate(bytes.length + Checksums.BYTES).put(bytes));
  }

  /** Returns whether a parser took its input. Any failure but a refusal is a finding. */
  public static boolean accepts(ThrowingCallable parser) {
    Throwable failure = catchThrowable(parser);
    if (failure != null && !(failure instanceof StatusException)) {
      throw new AssertionError("The parser failed without a status", failure);
    }
    return failure == null;
  }
}
