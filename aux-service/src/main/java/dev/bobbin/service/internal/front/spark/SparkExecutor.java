package dev.bobbin.service.internal.front.spark;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.service.internal.storage.foreign.ForeignFile;
import dev.bobbin.service.internal.storage.foreign.ForeignFiles;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An executor's files, which Spark spreads over its folders by the hash of their names.
 *
 * @param number differs for each registration. An application's next attempt uses the ids again.
 */
record SparkExecutor(
    String application,
    String id,
    int number,
    List<Folder> folders,
    int subDirs,
    ForeignFiles files) {
  /** The memory of the objects around a string, without its characters. */
  private static final int TEXT_OVERHEAD_BYTES = 80;

  private static final int MAX_NAME_LENGTH = 255;

  /**
   * One of the executor's folders.
   *
   * @param appDir the application's folder on that disk, or null if the path is in none
   * @param below the path from there, or the whole path
   */
  record Folder(@Nullable Path appDir, String below) {
    @Override
    public String toString() {
      return appDir == null ? below : appDir.resolve(below).toString();
    }
  }

  Stream<String> paths() {
    return folders.stream().map(Folder::toString);
  }

  long footprint() {
    return 2 * TEXT_OVERHEAD_BYTES
        + id.length()
        + folders.stream().mapToLong(folder -> TEXT_OVERHEAD_BYTES + folder.below().length()).sum();
  }

  static String checkFileName(String name) {
    if (name.isEmpty()
        || name.length() > MAX_NAME_LENGTH
        || name.equals(".")
        || name.equals("..")
        || name.chars().anyMatch(c -> c == '/' || c == '\\' || c < ' ' || c > '~')) {
      throw StatusException.invalid("'" + name + "' is not the name of a block's file");
    }
    return name;
  }

  /** Returns a file. The service must have built its name, or {@link #checkFileName checked} it. */
  ForeignFile file(String name) {
    // As in Spark, Integer.MIN_VALUE counts as zero.
    int hash = (int) Math.abs((long) name.hashCode()) & Integer.MAX_VALUE;
    Folder folder = folders.get(hash % folders.size());
    if (folder.appDir() == null) {
      throw StatusException.notFound(
          folder + " is no longer in one of the NodeManager's local directories");
    }
    int subDir = hash / folders.size() % subDirs;
    String below =
        folder.below() + (subDir < 16 ? "/0" : "/") + Integer.toHexString(subDir) + "/" + name;
    return new ForeignFile(folder.appDir(), folder.appDir().resolve(below));
  }

  /** Returns an output's id among the merged copies, or null if its numbers do not fit one. */
  BlockId.@Nullable ShuffleData copyId(int shuffle, long map) {
    return shuffle < 0 || map < 0 || map > Integer.MAX_VALUE
        ? null
        : new BlockId.ShuffleData(shuffle, (int) map, number);
  }

  ForeignFile fileOfMap(int shuffle, long map, String extension) {
    return file("shuffle_" + shuffle + "_" + map + "_0." + extension);
  }
}
