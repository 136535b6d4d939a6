package dev.bobbin.benchmarks.work;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Random;

/** Lines of 100 random characters, the line end included. */
public final class SortInput extends JobInput {
  private long digest;

  public SortInput(Path file, int lines) throws IOException {
    super(file);
    Random random = new Random(1);
    byte[] noise = new byte[75];
    try (Writer out = Files.newBufferedWriter(file, ISO_8859_1)) {
      for (int i = 0; i < lines; i++) {
        random.nextBytes(noise);
        String line = Base64.getEncoder().encodeToString(noise).substring(1);
        digest += line.hashCode();
        out.append(line).append('\n');
      }
    }
  }

  @Override
  public void check(List<Path> parts) throws IOException {
    String previous = "";
    long found = 0;
    for (Path part : parts) {
      try (BufferedReader in = Files.newBufferedReader(part, ISO_8859_1)) {
        for (String line; (line = in.readLine()) != null; previous = line) {
          if (line.compareTo(previous) < 0) {
            throw new IllegalStateException(part + " is out of order at " + line);
          }
          found += line.hashCode();
        }
      }
    }
    if (found != digest) {
      throw new IllegalStateException("The output does not hold the lines of the input");
    }
  }
}
