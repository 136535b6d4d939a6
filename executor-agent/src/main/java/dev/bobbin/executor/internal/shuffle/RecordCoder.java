package dev.bobbin.executor.internal.shuffle;

import static java.util.Objects.requireNonNull;

import dev.bobbin.codec.Codec;
import dev.bobbin.executor.internal.format.ArrayDecoder;
import dev.bobbin.executor.internal.format.ArrayEncoder;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.protocol.internal.format.Varints;
import dev.bobbin.storage.Shuffle;
import java.util.Arrays;

/** Encodes and decodes the records of one shuffle, for one thread. */
final class RecordCoder<K, V> {
  private final Codec<K> keys;
  private final Codec<V> values;
  private final ArrayEncoder encoder;
  private final ArrayDecoder decoder = new ArrayDecoder();
  private final RawRecord encoded = new RawRecord();

  RecordCoder(Shuffle<K, V> shuffle, Encoding encoding) {
    keys = shuffle.keyCodec().forKeys();
    values = shuffle.valueCodec();
    encoder = encoding.encoder();
  }

  /** Encodes a record. The result is valid until the next one is encoded. */
  RawRecord encode(K key, V value) {
    keys.encode(requireNonNull(key, "A key cannot be null"), encoder.reset(Varints.MAX_INT_BYTES));
    return finish(value);
  }

  /** Encodes another record's key with a new value. */
  RawRecord withValue(RawRecord record, V value) {
    encoder
        .reset(Varints.MAX_INT_BYTES)
        .writeRaw(record.array, record.keyStart, record.keyLength());
    return finish(value);
  }

  private RawRecord finish(V value) {
    int keyLength = encoder.size() - Varints.MAX_INT_BYTES;
    values.encode(requireNonNull(value, "A value cannot be null"), encoder);
    int start = Varints.MAX_INT_BYTES - Varints.size(keyLength);
    Varints.write(keyLength, encoder.array(), start);
    return encoded.wrap(encoder.array(), start, encoder.size());
  }

  boolean encodesAs(K key, RawRecord record) {
    keys.encode(key, encoder.reset(0));
    return Arrays.equals(
        encoder.array(), 0, encoder.size(), record.array, record.keyStart, record.valueStart);
  }

  K key(RawRecord record) {
    return decoder.decode(keys, record.array, record.keyStart, record.valueStart);
  }

  V value(RawRecord record) {
    return decoder.decode(values, record.array, record.valueStart, record.end);
  }
}
