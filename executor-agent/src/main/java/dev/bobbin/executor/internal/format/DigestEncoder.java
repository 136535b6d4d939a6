package dev.bobbin.executor.internal.format;

import dev.bobbin.codec.Codec;
import dev.bobbin.codec.Encoder;
import dev.bobbin.executor.internal.io.Digester;

/** The {@link Encoder} that computes a digest of records instead of their bytes. */
public final class DigestEncoder extends Digester implements Encoder {
  /** With {@code immutableRecords}, a large object that many records share is read only once. */
  public DigestEncoder(boolean immutableRecords) {
    super(immutableRecords);
  }

  /** Adds a record. {@code label} stands for what goes with it, such as its key. */
  public <T> void addRecord(long label, T value, Codec<T> codec) {
    addRecordWith(label, value, (record, same) -> codec.encode(record, this));
  }
}
