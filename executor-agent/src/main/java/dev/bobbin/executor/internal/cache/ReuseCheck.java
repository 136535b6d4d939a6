package dev.bobbin.executor.internal.cache;

import dev.bobbin.codec.Codec;
import dev.bobbin.executor.internal.format.ArrayEncoder;
import java.io.OutputStream;
import java.util.Iterator;
import java.util.OptionalLong;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Passes on records that will be cached as objects, and fails if their source later changes one, as
 * a reader that reuses a buffer does. It checks the first records and then ever fewer, by encoding
 * each sample when it arrives and again when the next sample does.
 */
final class ReuseCheck<T> implements Iterator<T> {
  private static final int ALL_UP_TO = 16;

  private final Iterator<T> source;
  private final Codec<T> codec;
  private long count;
  private long nextSample = 1;
  private @Nullable T sample;
  private OptionalLong checksum = OptionalLong.empty();

  ReuseCheck(Iterator<T> source, Codec<T> codec) {
    this.source = source;
    this.codec = codec;
  }

  @Override
  public boolean hasNext() {
    boolean more = source.hasNext();
    if (!more) {
      checkSample();
    }
    return more;
  }

  @Override
  public T next() {
    T record = source.next();
    if (++count == nextSample) {
      checkSample();
      sample = record;
      checksum = checksumOf(record);
      // Use odd counts, so that the samples do not all fall on one buffer of a ring.
      nextSample = count < ALL_UP_TO ? count + 1 : 2 * count + 1;
    }
    return record;
  }

  private void checkSample() {
    T earlier = sample;
    sample = null;
    if (earlier != null && checksum.isPresent() && !checksum.equals(checksumOf(earlier))) {
      throw new IllegalArgumentException(
          "A %s, or an object that it holds, was changed after it had been given to a cache that keeps objects. Make a new object for each record, finish what records share before giving the first, or use a level that ends in _SER."
              .formatted(earlier.getClass().getSimpleName()));
    }
  }

  /** Returns nothing for a record that its codec refuses, which may never need to be encoded. */
  private OptionalLong checksumOf(T record) {
    CheckedOutputStream bytes =
        new CheckedOutputStream(OutputStream.nullOutputStream(), new CRC32C());
    try {
      ArrayEncoder encoder = new ArrayEncoder(bytes);
      codec.encode(record, encoder);
      encoder.flush();
      return OptionalLong.of(bytes.getChecksum().getValue());
    } catch (RuntimeException | StackOverflowError refused) {
      return OptionalLong.empty();
    }
  }
}
