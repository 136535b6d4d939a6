package dev.bobbin.service.internal.storage.block;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.FormatTag;
import dev.bobbin.service.internal.storage.cache.IndexPage;
import dev.bobbin.service.internal.storage.disk.FileIo;
import dev.bobbin.service.internal.storage.disk.GrowingFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/**
 * The format of an {@code .index} file, which says where each partition starts in its data file.
 *
 * <p>The file is a run of pages that each verify themselves, so a look-up reads 4 KiB however many
 * partitions there are. A page is a format tag, the data file's stamp, the number of partitions,
 * the page's number, the offsets of up to 512 partitions and of the end of the last, and a CRC32C.
 */
final class IndexFile {
  private static final FormatTag TAG = new FormatTag("a Bobbin shuffle index", 0x424f4249, 1);
  private static final int FIELD_BYTES = Long.BYTES + 2 * Integer.BYTES;
  private static final int PAGE_BYTES =
      FormatTag.BYTES + FIELD_BYTES + (IndexPage.PARTITIONS + 1) * Long.BYTES + Checksums.BYTES;

  private IndexFile() {}

  /** Writes a whole index; {@code offsets} has one entry more than there are partitions. */
  static void write(GrowingFile file, long[] offsets, BlockHeader data) throws IOException {
    int partitions = offsets.length - 1;
    ByteBuffer page = ByteBuffer.allocate(PAGE_BYTES);
    for (int first = 0; first < partitions; first += IndexPage.PARTITIONS) {
      int number = IndexPage.numberFor(first);
      TAG.write(page.clear()).putLong(data.stamp()).putInt(partitions).putInt(number);
      for (int i = first; i <= Math.min(partitions, first + IndexPage.PARTITIONS); i++) {
        page.putLong(offsets[i]);
      }
      file.write(Checksums.seal(page), (long) number * PAGE_BYTES);
    }
  }

  static IndexPage read(FileChannel file, int number, BlockHeader data, String name)
      throws IOException {
    ByteBuffer page =
        Checksums.verify(
            FileIo.read(file, ByteBuffer.allocate(PAGE_BYTES), (long) number * PAGE_BYTES), name);
    TAG.check(page, name, FIELD_BYTES);
    long stamp = page.getLong();
    int partitions = page.getInt();
    if (stamp != data.stamp() || page.getInt() != number) {
      throw StatusException.corrupt(name + " is not the index of its data file");
    }
    return IndexPage.of(page, number, partitions, data.length(), name);
  }
}
