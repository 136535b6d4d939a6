package dev.bobbin.sparktests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;

/** The plugin's calls, written out here byte by byte: every later service must answer them. */
record PluginCalls(Client client) {
  record Range(String executor, long map, int start, int end) {}

  /** The answer to a request for a bundle, with how many ranges have and use a merged copy. */
  record Offer(long stream, List<Integer> lengths, int withCopy, int fromCopy) {}

  /** Asks for a bundle of shuffle 0. */
  Offer ask(int maxBytes, List<Range> ranges) throws Exception {
    ByteBuffer request = begin(66).putInt(0).putInt(maxBytes).putInt(ranges.size());
    for (Range range : ranges) {
      putText(request, range.executor())
          .putInt(1)
          .putLong(range.map())
          .putInt(range.start())
          .putInt(range.end());
    }
    ByteBuffer answer = client.rpc(request.flip());
    assertThat(answer.get()).isEqualTo((byte) 67);
    long stream = answer.getLong();
    List<Integer> lengths = Stream.generate(answer::getInt).limit(answer.getInt()).toList();
    return new Offer(stream, lengths, answer.getInt(), answer.getInt());
  }

  void outputWritten(String executor, int shuffle, long map) throws Exception {
    client.rpc(putText(begin(68), executor).putInt(shuffle).putLong(map).flip());
  }

  void shuffleRemoved(int shuffle) throws Exception {
    client.rpc(begin(69).putInt(shuffle).flip());
  }

  private ByteBuffer begin(int kind) {
    return putText(ByteBuffer.allocate(1 << 18).put((byte) kind), client.application);
  }

  private static ByteBuffer putText(ByteBuffer buffer, String text) {
    return buffer.putInt(text.length()).put(text.getBytes(UTF_8));
  }
}
