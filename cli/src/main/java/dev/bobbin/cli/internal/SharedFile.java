package dev.bobbin.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.hadoop.util.functional.ConsumerRaisingIOE;

/**
 * A file that is the same for many jobs, and so worth keeping in the cluster.
 *
 * @param checksum 16 hexadecimal digits that stand for the contents
 * @param extension by which YARN tells how to unpack it
 */
record SharedFile(String checksum, String extension, ConsumerRaisingIOE<OutputStream> contents) {
  /** Packs JARs into one. Their times are kept, since a class archive is valid only with those. */
  static SharedFile bundleOf(List<Path> jars) throws IOException {
    return new SharedFile(checksumOf(jars), "jar", out -> pack(jars, out));
  }

  static SharedFile ofClassArchive(Path archive) throws IOException {
    return new SharedFile(checksumOf(List.of(archive)), "jsa", out -> Files.copy(archive, out));
  }

  private static void pack(List<Path> jars, OutputStream out) throws IOException {
    BufferedOutputStream buffered = new BufferedOutputStream(out, 1 << 16);
    ZipOutputStream zip = new ZipOutputStream(buffered);
    zip.setLevel(Deflater.NO_COMPRESSION);
    for (Path jar : jars) {
      ZipEntry entry = new ZipEntry(jar.getFileName().toString());
      zip.putNextEntry(entry.setLastModifiedTime(Files.getLastModifiedTime(jar)));
      Files.copy(jar, zip);
    }
    zip.close();
  }

  /**
   * Two checksums give 64 bits, at a fraction of the cost of a digest in a JVM that is starting.
   */
  private static String checksumOf(List<Path> files) throws IOException {
    List<Checksum> sums = List.of(new CRC32(), new CRC32C());
    ByteBuffer buffer = ByteBuffer.allocateDirect(256 << 10);
    for (Path file : files) {
      String entry = file.getFileName() + "/" + Files.getLastModifiedTime(file).to(SECONDS);
      sums.forEach(sum -> sum.update(entry.getBytes(UTF_8)));
      try (FileChannel in = FileChannel.open(file)) {
        while (in.read(buffer.clear()) >= 0) {
          sums.forEach(sum -> sum.update(buffer.duplicate().flip()));
        }
      }
    }
    return "%08x%08x".formatted(sums.get(0).getValue(), sums.get(1).getValue());
  }
}
