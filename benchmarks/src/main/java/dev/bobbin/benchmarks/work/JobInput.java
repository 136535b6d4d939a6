package dev.bobbin.benchmarks.work;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** A job's input file, which knows the right result. */
public sealed interface JobInput permits SortInput, GraphInput {
  Path file();

  /** Fails unless these parts, in this order, are the right result. */
  void check(List<Path> parts) throws IOException;
}
