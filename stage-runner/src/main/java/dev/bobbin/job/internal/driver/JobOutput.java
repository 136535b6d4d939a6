package dev.bobbin.job.internal.driver;

import dev.bobbin.job.internal.executor.OutputParts;
import java.io.Closeable;
import java.io.IOException;
import java.util.function.IntUnaryOperator;

/** Where the output of a job goes. Tasks write attempts, and the driver picks one of each. */
public sealed interface JobOutput extends Closeable permits CommittedOutput, PrintedOutput {
  /** Prepares for a stage of this many tasks. */
  OutputParts open(int parts) throws IOException;

  /** Takes the attempts that succeeded. */
  void accept(OutputParts parts, IntUnaryOperator attemptOfPart) throws IOException;

  /** Makes the output visible, once the job has succeeded. */
  void commit() throws IOException;

  /** Removes what is temporary. */
  @Override
  void close() throws IOException;
}
