package dev.bobbin.service.internal.storage.block;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.FormatTag;
import dev.bobbin.service.internal.storage.disk.FileIo;
import dev.bobbin.service.internal.storage.disk.GrowingFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The header of every block or {@code .data} file: a format tag, these two fields and a CRC32C.
 *
 * @param length of the contents, which catches a file that was cut short
 * @param stamp random, and repeated in the file's index, which ties the two together
 */
record BlockHeader(long length, long stamp) {
  static final int BYTES = FormatTag.BYTES + 2 * Long.BYTES + Checksums.BYTES;
  private static final FormatTag TAG = new FormatTag("a Bobbin block", 0x424f424b, 1);

  static BlockHeader fresh(long length) {
    return new BlockHeader(length, ThreadLocalRandom.current().nextLong());
  }

  void write(GrowingFile file) throws IOException {
    file.write(
        Checksums.seal(TAG.write(ByteBuffer.allocate(BYTES)).putLong(length).putLong(stamp)), 0);
  }

  static BlockHeader read(FileChannel file, String name) throws IOException {
    ByteBuffer bytes = Checksums.verify(FileIo.read(file, ByteBuffer.allocate(BYTES), 0), name);
    TAG.check(bytes, name, 2 * Long.BYTES);
    BlockHeader header = new BlockHeader(bytes.getLong(), bytes.getLong());
    long present = file.size() - BYTES;
    if (header.length < 0 || present < header.length) {
      throw StatusException.corrupt(
          name + " is cut short: it has " + present + " of " + header.length + " bytes");
    }
    return header;
  }

  static BlockHeader read(Path path) throws IOException {
    try (FileChannel file = FileChannel.open(path)) {
      return read(file, path.getFileName().toString());
    }
  }
}
