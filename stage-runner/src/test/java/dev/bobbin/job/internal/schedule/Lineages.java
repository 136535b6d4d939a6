package dev.bobbin.job.internal.schedule;

import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.wire.Digest;
import java.nio.file.Files;
import java.nio.file.Path;

/** Lineages for tests, whose files go when they are no longer open. */
final class Lineages {
  private Lineages() {}

  static Lineage temporary() {
    return Io.call(
        () -> {
          Path file = Files.createTempFile("lineage", "");
          Lineage lineage = new Lineage(file);
          Files.delete(file);
          return lineage;
        });
  }

  static Digest digest(long hash) {
    return Digest.newBuilder().setHash(hash).build();
  }
}
