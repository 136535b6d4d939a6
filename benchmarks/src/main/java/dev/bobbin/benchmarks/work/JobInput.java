package dev.bobbin.benchmarks.work;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** A job's input file, which knows the right result. */
public abstract sealed class JobInput permits SortInput, GraphInput {
  public final Path file;

  JobInput(Path file) {
    this.file = file;
  }

  /** Fails unless these parts, in this order, are the right result. */
  public abstract void check(List<Path> parts) throws IOException;
}
