package dev.bobbin.executor.internal.task;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;

/** Hadoop's file systems, as a job uses them. */
public final class FileSystems {
  private FileSystems() {}

  /** A {@code .crc} beside a local result would make Hadoop refuse it once its owner edits it. */
  public static FileSystem withoutChecksumFiles(Path path, Configuration conf) throws IOException {
    FileSystem fileSystem = path.getFileSystem(conf);
    return fileSystem instanceof LocalFileSystem local ? local.getRawFileSystem() : fileSystem;
  }
}
