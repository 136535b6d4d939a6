package dev.bobbin.spark.internal.write;

import java.io.IOException;
import java.io.OutputStream;

/**
 * Compresses blocks in the stream format of one of Spark's codecs. One encoder serves all of a
 * task's partitions, since a block depends on no other.
 */
interface BlockEncoder extends AutoCloseable {
  /** Returns the most bytes that one block may hold. */
  int blockBytes();

  /** Returns the room that {@link #encode} needs for a block of this length. */
  int maxEncodedBytes(int length);

  /**
   * Encodes the first bytes of {@code block} into {@code target}, and returns their length there.
   */
  int encode(byte[] block, int length, byte[] target) throws IOException;

  /** Writes what comes before a partition's first block. */
  default void begin(OutputStream partition) throws IOException {}

  /** Writes what comes after a partition's last block. */
  default void end(OutputStream partition) throws IOException {}

  @Override
  default void close() {}
}
