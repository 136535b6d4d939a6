package dev.bobbin.service.internal.output;

import dev.bobbin.service.internal.storage.cache.FileRange;
import dev.bobbin.service.internal.storage.foreign.ForeignFiles;
import dev.bobbin.service.internal.storage.foreign.ForeignOutput;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Reads map outputs that an application wrote itself. It serves one reader, and keeps the last
 * output open, because a reader usually asks for several of its partitions in a row.
 */
public final class ForeignOutputs implements MapOutputSource<ForeignOutput>, AutoCloseable {
  private final ForeignFiles files;
  private @Nullable ForeignOutput lastName;
  private ForeignFiles.@Nullable Output last;

  public ForeignOutputs(ForeignFiles files) {
    this.files = files;
  }

  @Override
  public FileRange open(ForeignOutput output, int start, int end) throws IOException {
    return opened(output).partitions(start, end);
  }

  @Override
  public void addSizes(ForeignOutput output, int first, long[] totals) throws IOException {
    for (int i = 0; i < totals.length; i++) {
      totals[i] += opened(output).locate(first + i, first + i + 1).length();
    }
  }

  private ForeignFiles.Output opened(ForeignOutput output) throws IOException {
    if (last == null || !output.equals(lastName)) {
      close();
      last = files.output(output);
      lastName = output;
    }
    return last;
  }

  @Override
  public void close() {
    if (last != null) {
      last.close();
      last = null;
    }
  }
}
