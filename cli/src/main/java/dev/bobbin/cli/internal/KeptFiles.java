package dev.bobbin.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparingLong;
import static java.util.function.Predicate.not;

import java.io.IOException;
import java.io.OutputStream;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.yarn.api.records.ApplicationId;

/**
 * The copies of Bobbin's JARs and class archives that all jobs of one user share, in a folder
 * beside their staging folders. Each is named after its contents, so YARN downloads it once to a
 * node.
 */
final class KeptFiles {
  /** A checksum, the size, and the job that uploaded the file, so that no copy is replaced. */
  private static final Pattern NAME =
      Pattern.compile("[0-9a-f]{16}-[0-9]+-application_[0-9_]+\\.(jar|jsa)");

  /** How many copies always stay, since a user may submit from several machines or releases. */
  static final int ALWAYS_KEPT = 6;

  private final FileSystem fileSystem;
  private final FileStatus staging;
  private final Path folder;

  /** {@code staging} is the folder that this job has just created, whose owner is the user. */
  KeptFiles(FileSystem fileSystem, Path staging) throws IOException {
    this.fileSystem = fileSystem;
    this.staging = fileSystem.getFileStatus(staging);
    String owner = URLEncoder.encode(this.staging.getOwner(), UTF_8);
    folder = new Path(staging.getParent(), "jars-" + owner);
  }

  Path folder() {
    return folder;
  }

  /**
   * Creates the folder if need be, and returns whether only the user can write to it. Anyone else
   * who can would choose the code that the user's jobs run.
   */
  boolean claim() throws IOException {
    if (!fileSystem.exists(folder)) {
      fileSystem.mkdirs(folder, StagingArea.OWNER_ONLY);
    }
    FileStatus status = fileSystem.getFileStatus(folder);
    return status.isDirectory()
        && status.getOwner().equals(staging.getOwner())
        && !status.getPermission().getGroupAction().implies(FsAction.WRITE)
        && !status.getPermission().getOtherAction().implies(FsAction.WRITE);
  }

  /** Returns a copy of each file, in their order, and uploads those that are missing. */
  List<FileStatus> copiesOf(List<SharedFile> files) throws IOException {
    List<FileStatus> kept =
        Stream.of(fileSystem.listStatus(folder, file -> NAME.matcher(file.getName()).matches()))
            .sorted(comparingLong(FileStatus::getModificationTime).reversed())
            .toList();
    List<FileStatus> copies = new ArrayList<>();
    for (SharedFile file : files) {
      Optional<FileStatus> found = kept.stream().filter(copy -> isCopy(copy, file)).findFirst();
      copies.add(found.isPresent() ? found.get() : upload(file));
    }
    List<FileStatus> old =
        kept.stream().filter(not(copies::contains)).skip(ALWAYS_KEPT - copies.size()).toList();
    if (!old.isEmpty() && !hasOtherJobs()) {
      for (FileStatus copy : old) {
        fileSystem.delete(copy.getPath(), false);
      }
    }
    return copies;
  }

  private static boolean isCopy(FileStatus copy, SharedFile file) {
    return copy.getPath().getName().startsWith(file.checksum() + "-" + copy.getLen() + "-");
  }

  /** Uploads into the staging folder first, so that an interrupted upload goes with that. */
  private FileStatus upload(SharedFile file) throws IOException {
    Path partial = new Path(staging.getPath(), file.checksum());
    try (OutputStream out = fileSystem.create(partial)) {
      file.contents().accept(out);
    } catch (IOException e) {
      // It may have used up a quota, which the job's other files need.
      fileSystem.delete(partial, false);
      throw e;
    }
    long size = fileSystem.getFileStatus(partial).getLen();
    String name =
        "%s-%s-%s.%s"
            .formatted(file.checksum(), size, staging.getPath().getName(), file.extension());
    Path copy = new Path(folder, name);
    if (!fileSystem.rename(partial, copy)) {
      throw new IOException("Cannot move " + partial + " to " + folder);
    }
    return fileSystem.getFileStatus(copy);
  }

  /** Returns whether the user has another job, which may need the JARs of another release. */
  private boolean hasOtherJobs() throws IOException {
    try {
      return Stream.of(fileSystem.listStatus(folder.getParent()))
          .filter(other -> other.getPath().getName().startsWith(ApplicationId.appIdStrPrefix))
          .anyMatch(other -> !other.equals(staging) && other.getOwner().equals(staging.getOwner()));
    } catch (IOException unknown) {
      // Users need not be allowed to list the folder that they share.
      return true;
    }
  }
}
