package dev.bobbin.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** A request to one node for a bundle of ranges, with its wire format. */
record BundleRequest(Node node, int shuffle, List<Range> ranges, long estimate, int maxBytes) {
  private static final int FETCH_BUNDLE = 66;
  private static final int LENGTHS = 67;

  /** Limits a bundle, so that its files stay open on the node from look-up to sending. */
  private static final int MAX_RANGES = 1024;

  /** The node's answer: the first ranges and their lengths, which chunk 0 of the stream holds. */
  record Response(long stream, List<Range> ranges, List<Integer> lengths) {}

  /** Takes as many ranges as fit one bundle from the head of a node's queue. */
  static BundleRequest take(ReadContext read, Node node, Deque<Range> waiting) {
    ReadSettings settings = read.settings();
    int maxRanges = Math.min(MAX_RANGES, settings.maxBlocksPerAddress);
    List<Range> ranges = new ArrayList<>();
    long estimate = 0;
    do {
      estimate += waiting.element().estimate();
      ranges.add(waiting.remove());
    } while (!waiting.isEmpty()
        && ranges.size() < maxRanges
        && estimate + waiting.element().estimate() <= settings.bundleBytes);
    // Estimates can be far too low, so the node enforces a limit.
    int maxBytes = (int) Math.min(2L * settings.bundleBytes, settings.maxFetchToMemory);
    return new BundleRequest(node, read.shuffle(), ranges, estimate, maxBytes);
  }

  ByteBuffer encode(String application) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeByte(FETCH_BUNDLE);
    writeText(out, application);
    out.writeInt(shuffle);
    out.writeInt(maxBytes);
    List<List<Range>> executors = Range.byWriter(ranges);
    out.writeInt(executors.size());
    for (List<Range> ofExecutor : executors) {
      writeText(out, ofExecutor.get(0).writer().executorId());
      out.writeInt(ofExecutor.size());
      for (Range range : ofExecutor) {
        out.writeLong(range.map());
        out.writeInt(range.start());
        out.writeInt(range.end());
      }
    }
    return ByteBuffer.wrap(bytes.toByteArray());
  }

  private static void writeText(DataOutputStream out, String text) throws IOException {
    byte[] bytes = text.getBytes(UTF_8);
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  Response decode(ByteBuffer answer) throws IOException {
    int kind = answer.get();
    long stream = answer.getLong();
    int count = answer.getInt();
    if (kind != LENGTHS || count > ranges.size()) {
      throw new IOException(node + " gave an answer that does not fit the request");
    }
    List<Integer> lengths = new ArrayList<>(count);
    while (lengths.size() < count) {
      lengths.add(answer.getInt());
    }
    return new Response(stream, ranges.subList(0, count), lengths);
  }
}
