package dev.bobbin.executor.internal.shuffle;

import dev.bobbin.protocol.internal.format.Varints;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * A view of one encoded shuffle record: the key's length as a varint, the key, then the value. It
 * is reused from record to record.
 */
final class RawRecord {
  byte[] array = new byte[0];
  int start;
  int keyStart;
  int valueStart;
  int end;

  RawRecord wrap(byte[] array, int start, int end) {
    int keyLength = Varints.readInt(array, start);
    this.array = array;
    this.start = start;
    this.keyStart = start + Varints.size(keyLength);
    this.valueStart = keyStart + keyLength;
    this.end = end;
    return this;
  }

  int length() {
    return end - start;
  }

  int keyLength() {
    return valueStart - keyStart;
  }

  int compareKey(RawRecord other) {
    return Arrays.compareUnsigned(
        array, keyStart, valueStart, other.array, other.keyStart, other.valueStart);
  }

  boolean hasKeyOf(RawRecord other) {
    return Arrays.equals(
        array, keyStart, valueStart, other.array, other.keyStart, other.valueStart);
  }

  /**
   * Hashes the key, the same in every JVM. The high bits pick the partition and the low bits a
   * table's slot, so a CRC alone, being linear, would not do.
   */
  int hashKey(CRC32C crc) {
    crc.reset();
    crc.update(array, keyStart, keyLength());
    long mixed = (crc.getValue() + 1) * 0x9e3779b97f4a7c15L;
    return (int) (((mixed ^ (mixed >>> 32)) * 0xd6e8feb86659fd93L) >>> 32);
  }
}
