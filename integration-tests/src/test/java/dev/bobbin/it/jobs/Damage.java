package dev.bobbin.it.jobs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Flips a byte in the middle of a block on the nodes of an embedded cluster. */
record Damage(List<String> stores) {
  void to(String name) throws IOException {
    List<Path> found = new ArrayList<>();
    for (String store : stores) {
      try (Stream<Path> files = Files.walk(Path.of(store))) {
        files.filter(path -> path.endsWith(name)).forEach(found::add);
      }
    }
    Path file = found.get(0);
    byte[] bytes = Files.readAllBytes(file);
    bytes[bytes.length / 2] ^= 1;
    Files.write(file, bytes, StandardOpenOption.WRITE);
  }
}
