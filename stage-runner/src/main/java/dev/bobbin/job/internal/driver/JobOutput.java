package dev.bobbin.job.internal.driver;

import dev.bobbin.job.internal.executor.OutputParts;
import java.io.Closeable;
import java.io.IOException;
import java.util.function.IntUnaryOperator;

/** The destination of a job's output. Each task attempt writes a file, and the driver picks one. */
public sealed interface JobOutput extends Closeable permits CommittedOutput, PrintedOutput {
  /** Prepares for a stage of this many tasks. */
  OutputParts open(int parts) throws IOException;

  /** Takes, for each part, the file of the task attempt that succeeded. */
  void accept(OutputParts parts, IntUnaryOperator attemptOfPart) throws IOException;

  /** Makes the output visible, once the job has succeeded. */
  void commit() throws IOException;

  /** Deletes temporary files. */
  @Override
  void close() throws IOException;
}
