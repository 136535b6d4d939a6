package dev.bobbin.storage;

import dev.bobbin.codec.Codec;
import dev.bobbin.protocol.internal.ProtocolLimits;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.Optional;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Describes a shuffle: records that maps write, and that reducers read by partition. It is an
 * immutable value, and writers and readers must use equal ones. So a job's stages must use what
 * {@link #withPartitions}, {@link #combine} and {@link #replicated} return, and fail if they use an
 * earlier form.
 */
public final class Shuffle<K, V> implements Handle {
  private static final long serialVersionUID = 1;

  /** Merges two values of one key. It must be associative and commutative. */
  @FunctionalInterface
  public interface Combiner<V> extends BinaryOperator<V>, Serializable {}

  private final int id;
  private final int partitions;
  private final Codec<K> keyCodec;
  private final Codec<V> valueCodec;
  private final @Nullable Combiner<V> combiner;
  private final boolean replicated;

  /** Null in a deserialized copy, which is not checked again. */
  private final transient @Nullable Forms forms;

  /** The latest settings among all the forms of one shuffle, to catch use of an earlier form. */
  private static final class Forms {
    int partitions;
    boolean combined;
    boolean replicated;
    boolean sent;
  }

  private Shuffle(
      int id,
      int partitions,
      Codec<K> keyCodec,
      Codec<V> valueCodec,
      @Nullable Combiner<V> combiner,
      boolean replicated,
      @Nullable Forms forms) {
    this.id = id;
    this.partitions = ProtocolLimits.checkPartitions(partitions);
    this.keyCodec = keyCodec;
    this.valueCodec = valueCodec;
    this.combiner = combiner;
    this.replicated = replicated;
    this.forms = forms;
    if (forms != null && !forms.sent) {
      forms.partitions = partitions;
      forms.combined |= combiner != null;
      forms.replicated |= replicated;
    }
  }

  /** Refuses an earlier form. A stage's code is serialized with every shuffle that it uses. */
  private void writeObject(ObjectOutputStream out) throws IOException {
    if (forms != null) {
      String call = missingCall(forms);
      if (call != null) {
        throw new IllegalArgumentException(
            "A stage uses shuffle %d without its %s. A shuffle is immutable: its writers and readers must all use what that call returned."
                .formatted(id, call));
      }
      forms.sent = true;
    }
    out.defaultWriteObject();
  }

  private @Nullable String missingCall(Forms latest) {
    if (latest.partitions != partitions) {
      return "withPartitions(" + latest.partitions + ")";
    } else if (latest.combined && combiner == null) {
      return "combine(...)";
    }
    return latest.replicated && !replicated ? "replicated()" : null;
  }

  /** Describes a shuffle of 1 to 262,144 partitions, for an application that picks its own ids. */
  public static <K, V> Shuffle<K, V> of(
      int id, int partitions, Codec<K> keyCodec, Codec<V> valueCodec) {
    return new Shuffle<>(id, partitions, keyCodec, valueCodec, null, false, new Forms());
  }

  /** Returns this shuffle with another number of partitions. */
  public Shuffle<K, V> withPartitions(int partitions) {
    return new Shuffle<>(id, partitions, keyCodec, valueCodec, combiner, replicated, forms);
  }

  /** Returns this shuffle with each key's values merged into one, in maps and again in reducers. */
  public Shuffle<K, V> combine(Combiner<V> combiner) {
    return new Shuffle<>(id, partitions, keyCodec, valueCodec, combiner, replicated, forms);
  }

  /**
   * Returns this shuffle with each map's output on two nodes, and on two racks where there are two,
   * before the map counts. Then no map runs again if a node dies. While the application has run on
   * no other node, a map counts with one copy, and gets its second later.
   */
  public Shuffle<K, V> replicated() {
    return new Shuffle<>(id, partitions, keyCodec, valueCodec, combiner, true, forms);
  }

  /** Returns whether this is a {@link #replicated} shuffle. */
  public boolean isReplicated() {
    return replicated;
  }

  @Override
  public int id() {
    return id;
  }

  /** Returns the number of partitions. */
  public int partitions() {
    return partitions;
  }

  /** Returns the codec of the keys, as it was given. */
  public Codec<K> keyCodec() {
    return keyCodec;
  }

  /** Returns the codec of the values. */
  public Codec<V> valueCodec() {
    return valueCodec;
  }

  /** Returns the combiner, if there is one. */
  public Optional<Combiner<V>> combiner() {
    return Optional.ofNullable(combiner);
  }
}
