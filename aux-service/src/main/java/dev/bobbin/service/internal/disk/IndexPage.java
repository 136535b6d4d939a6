package dev.bobbin.service.internal.disk;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.FormatTag;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.stream.IntStream;

/**
 * Part of an {@code .index} file, which says where each partition starts in its {@code .data} file.
 *
 * <p>The file is a run of pages that each verify themselves, so a look-up reads 4 KiB however many
 * partitions there are. A page is a format tag, the data file's stamp, the number of partitions,
 * the page's number, the offsets of up to 512 partitions and of the end of the last, and a CRC32C.
 */
final class IndexPage {
  private static final int PARTITIONS = 512;
  private static final FormatTag TAG = new FormatTag("a Bobbin shuffle index", 0x424f4249, 1);
  private static final int FIELD_BYTES = Long.BYTES + 2 * Integer.BYTES;
  private static final int OVERHEAD = FormatTag.BYTES + FIELD_BYTES + Checksums.BYTES;
  private static final int FULL_BYTES = OVERHEAD + (PARTITIONS + 1) * Long.BYTES;

  private final int number;
  private final int partitions;
  private final long[] offsets;

  private IndexPage(int number, int partitions, long[] offsets) {
    this.number = number;
    this.partitions = partitions;
    this.offsets = offsets;
  }

  static int numberFor(int partition) {
    return partition / PARTITIONS;
  }

  int number() {
    return number;
  }

  /** Returns how many partitions the whole output has. */
  int partitions() {
    return partitions;
  }

  long start(int partition) {
    return offsets[partition % PARTITIONS];
  }

  long end(int partition) {
    return offsets[partition % PARTITIONS + 1];
  }

  int offsetBytes() {
    return offsets.length * Long.BYTES;
  }

  /** Writes a whole index; {@code offsets} has one entry more than there are partitions. */
  static void writeAll(GrowingFile file, long[] offsets, BlockHeader data) throws IOException {
    int partitions = offsets.length - 1;
    ByteBuffer page = ByteBuffer.allocate(FULL_BYTES);
    for (int first = 0; first < partitions; first += PARTITIONS) {
      TAG.write(page.clear()).putLong(data.stamp()).putInt(partitions).putInt(numberFor(first));
      for (int i = first; i <= Math.min(partitions, first + PARTITIONS); i++) {
        page.putLong(offsets[i]);
      }
      file.write(Checksums.seal(page), (long) numberFor(first) * FULL_BYTES);
    }
  }

  static IndexPage read(FileChannel file, int number, BlockHeader data, String name)
      throws IOException {
    ByteBuffer page =
        Checksums.verify(
            FileIo.read(file, ByteBuffer.allocate(FULL_BYTES), (long) number * FULL_BYTES), name);
    TAG.check(page, name, FIELD_BYTES);
    long stamp = page.getLong();
    int partitions = page.getInt();
    if (stamp != data.stamp() || page.getInt() != number) {
      throw StatusException.corrupt(name + " is not the index of its data file");
    }
    return of(page, number, partitions, data.length(), name);
  }

  /** Reads a page's worth of an index that is nothing but offsets, as Spark's are. */
  static IndexPage readPlain(
      FileChannel file, long fileBytes, int number, long dataLength, Object name)
      throws IOException {
    if (fileBytes % Long.BYTES != 0 || fileBytes / Long.BYTES > Integer.MAX_VALUE) {
      throw StatusException.corrupt(name + " is no index: it has " + fileBytes + " bytes");
    }
    ByteBuffer page =
        FileIo.read(
            file,
            ByteBuffer.allocate((PARTITIONS + 1) * Long.BYTES),
            (long) number * PARTITIONS * Long.BYTES);
    return of(page, number, (int) (fileBytes / Long.BYTES) - 1, dataLength, name);
  }

  private static IndexPage of(
      ByteBuffer page, int number, int partitions, long dataLength, Object name) {
    long[] offsets = new long[page.remaining() / Long.BYTES];
    page.asLongBuffer().get(offsets);
    if (!divide(offsets, (long) number * PARTITIONS, partitions, dataLength)) {
      throw StatusException.corrupt(name + " has offsets that do not fit its data file");
    }
    return new IndexPage(number, partitions, offsets);
  }

  /** Returns whether these can be the offsets of a page that starts at partition {@code first}. */
  private static boolean divide(long[] offsets, long first, int partitions, long dataLength) {
    int count = offsets.length - 1;
    if (count < 1 || count != Math.min(PARTITIONS, partitions - first)) {
      return false;
    }
    return (first == 0 ? offsets[0] == 0 : offsets[0] >= 0)
        && (first + count == partitions
            ? offsets[count] == dataLength
            : offsets[count] <= dataLength)
        && IntStream.range(0, count).allMatch(i -> offsets[i] <= offsets[i + 1]);
  }
}
