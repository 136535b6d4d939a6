package dev.bobbin.job.internal.driver;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.bobbin.job.internal.executor.FileSystems;
import dev.bobbin.job.internal.executor.TextFormat;
import dev.bobbin.job.internal.executor.TextSplit;
import dev.bobbin.protocol.internal.Io;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.TextInputFormat;

/** Finds the files that a user's paths name, and splits them with {@code TextInputFormat}. */
public final class TextFiles {
  /** A smaller split would not be worth a task. */
  private static final long MIN_SPLIT_BYTES = 64 << 10;

  record Split(TextSplit range, List<String> hosts) {}

  private TextFiles() {}

  /**
   * Lists the files. Hadoop's own listing would take a name with a comma or a bracket for a list or
   * a pattern, and skip a file that was named but starts with an underscore.
   *
   * @throws IllegalArgumentException if a path matches nothing, or cannot be read
   */
  public static List<FileStatus> list(Configuration conf, List<String> paths) {
    List<FileStatus> files = new ArrayList<>();
    for (String text : paths) {
      try {
        Path path = UserPaths.resolve(conf, text);
        FileSystem fileSystem = FileSystems.of(path, conf);
        List<FileStatus> matches =
            fileSystem.exists(path)
                ? List.of(fileSystem.getFileStatus(path))
                : Listings.matches(fileSystem, path);
        if (matches.isEmpty()) {
          throw new IllegalArgumentException(
              "The input " + text + " does not exist, and as a pattern matches no file");
        }
        for (FileStatus match : matches) {
          addFiles(fileSystem, match, files);
        }
      } catch (IOException e) {
        throw new IllegalArgumentException(
            "Cannot read the input " + text + ": " + e.getMessage(), e);
      }
    }
    return files;
  }

  private static void addFiles(FileSystem fileSystem, FileStatus entry, List<FileStatus> files)
      throws IOException {
    if (entry.isDirectory()) {
      for (FileStatus child : Listings.visible(fileSystem, entry.getPath())) {
        addFiles(fileSystem, child, files);
      }
      return;
    }
    // Refuse a pipe, which has the length zero and would be read as an empty file.
    if (fileSystem instanceof RawLocalFileSystem local) {
      File file = local.pathToFile(entry.getPath());
      if (!file.isFile() || !file.canRead()) {
        String problem =
            file.isFile() ? "not readable" : "not a regular file; save it to one first";
        throw new IOException(file + " is " + problem);
      }
    }
    files.add(entry);
  }

  /**
   * Returns about {@code wanted} splits, or more if there are more files or HDFS blocks, or if a
   * split would exceed {@code maxBytes}.
   */
  static List<Split> split(Configuration conf, List<String> paths, int wanted, long maxBytes) {
    FileStatus[] files =
        list(conf, paths).stream().filter(file -> file.getLen() > 0).toArray(FileStatus[]::new);
    TextFormat text = new TextFormat(conf);
    Arrays.stream(files).map(FileStatus::getPath).forEach(text::checkReadable);
    JobConf jobConf = text.conf();
    TextInputFormat format =
        new TextInputFormat() {
          @Override
          protected FileStatus[] listStatus(JobConf ignored) {
            setMinSplitSize(MIN_SPLIT_BYTES);
            return files;
          }

          @Override
          protected long computeSplitSize(long goal, long min, long block) {
            return super.computeSplitSize(goal, min, Math.min(block, maxBytes));
          }
        };
    format.configure(jobConf);
    // A file that is named twice may have grown in between.
    Map<Path, FileStatus> listed =
        Arrays.stream(files)
            .collect(toMap(FileStatus::getPath, file -> file, (first, later) -> later));
    List<Split> splits = new ArrayList<>();
    for (InputSplit split : Io.call(() -> format.getSplits(jobConf, wanted))) {
      FileSplit range = (FileSplit) split;
      FileStatus file = requireNonNull(listed.get(range.getPath()));
      URI uri = range.getPath().toUri();
      long modified = file.getModificationTime();
      TextSplit lines =
          new TextSplit(uri, range.getStart(), range.getLength(), file.getLen(), modified);
      splits.add(new Split(lines, List.of(Io.call(range::getLocations))));
    }
    return splits;
  }
}
