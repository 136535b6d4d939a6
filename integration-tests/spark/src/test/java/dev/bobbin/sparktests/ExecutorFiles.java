package dev.bobbin.sparktests;

import static dev.bobbin.protocol.testing.Fixtures.randomBytes;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.network.shuffle.ExecutorDiskUtils;

/** Writes files as an executor does, at the paths that Spark computes. */
record ExecutorFiles(String id, List<String> dirs) {
  static final int SUBFOLDERS = 64;

  Path path(String name) {
    return Path.of(ExecutorDiskUtils.getFilePath(dirs.toArray(String[]::new), SUBFOLDERS, name));
  }

  /** Replaces any earlier file by a rename. */
  Path write(String name, byte[] bytes) throws IOException {
    Path file = path(name);
    Files.createDirectories(file.getParent());
    return Files.move(
        Files.write(file.resolveSibling("temporary"), bytes), file, StandardCopyOption.ATOMIC_MOVE);
  }

  /** Writes an output of shuffle 0, and returns its partitions. */
  List<byte[]> writeMap(long map, int... sizes) throws IOException {
    List<byte[]> partitions =
        IntStream.range(0, sizes.length)
            .mapToObj(reducer -> randomBytes(sizes[reducer], map * 31 + reducer))
            .toList();
    write(nameOf(map, "data"), joined(partitions));
    write(nameOf(map, "index"), indexOf(sizes));
    return partitions;
  }

  static byte[] indexOf(int... sizes) {
    ByteBuffer index = ByteBuffer.allocate((sizes.length + 1) * Long.BYTES).putLong(0);
    for (int size : sizes) {
      index.putLong(index.getLong(index.position() - Long.BYTES) + size);
    }
    return index.array();
  }

  static String nameOf(long map, String extension) {
    return "shuffle_0_" + map + "_0." + extension;
  }

  static byte[] joined(List<byte[]> parts) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    parts.forEach(all::writeBytes);
    return all.toByteArray();
  }
}
