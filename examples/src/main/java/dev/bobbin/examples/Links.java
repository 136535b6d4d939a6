package dev.bobbin.examples;

import static java.util.Objects.requireNonNull;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Codecs;
import dev.bobbin.codec.Pair;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A vertex and distinct vertices that it points to. A hub has too many targets for one record, so
 * it has several consecutive records; every other vertex has exactly one.
 *
 * @param last whether this is the vertex's last record
 */
record Links(String vertex, List<String> targets, boolean last) {
  static final Codec<Links> CODEC =
      Codecs.converted(
          Codecs.pair(Codecs.pair(Codecs.STRING, Codecs.BOOLEAN), Codecs.list(Codecs.STRING)),
          links -> new Pair<>(new Pair<>(links.vertex, links.last), links.targets),
          pair -> new Links(pair.key().key(), pair.value(), pair.key().value()));

  /** The target of a placeholder edge, which only records that its source exists. */
  static final String NO_TARGET = "";

  private static final int MAX_CHARS = 32 << 10;

  /** Groups edges that are sorted by source and then by target, and drops duplicates. */
  static Iterator<Links> gather(Iterator<Pair<String, String>> edges) {
    return new Iterator<>() {
      private @Nullable Pair<String, String> edge = edges.hasNext() ? edges.next() : null;

      @Override
      public boolean hasNext() {
        return edge != null;
      }

      @Override
      public Links next() {
        String vertex = requireNonNull(edge).key();
        List<String> targets = new ArrayList<>();
        for (int chars = 0; chars < MAX_CHARS && isFrom(vertex); ) {
          String target = take().value();
          if (!target.equals(NO_TARGET)) {
            targets.add(target);
            chars += target.length();
          }
        }
        return new Links(vertex, List.copyOf(targets), !isFrom(vertex));
      }

      private boolean isFrom(String vertex) {
        return edge != null && edge.key().equals(vertex);
      }

      private Pair<String, String> take() {
        Pair<String, String> taken = requireNonNull(edge);
        while (taken.equals(edge)) {
          edge = edges.hasNext() ? edges.next() : null;
        }
        return taken;
      }
    };
  }
}
