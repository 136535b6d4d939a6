package dev.bobbin.cli.internal;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KeptFilesTest {
  @TempDir Path folder;
  private FileSystem files;

  @BeforeEach
  void open() throws IOException {
    files = FileSystem.getLocal(new Configuration()).getRawFileSystem();
  }

  private KeptFiles job(int number) throws IOException {
    var staging = new org.apache.hadoop.fs.Path("file:" + staging(number));
    files.mkdirs(staging, StagingArea.OWNER_ONLY);
    return new KeptFiles(files, staging);
  }

  private Path staging(int job) {
    return folder.resolve("root/application_1_" + job);
  }

  private Path copyFor(int job, String contents) throws IOException {
    Path file = Files.writeString(folder.resolve("a.jsa"), contents);
    Files.setLastModifiedTime(file, FileTime.fromMillis(0));
    KeptFiles kept = job(job);
    assertThat(kept.claim()).isTrue();
    return Path.of(
        kept.copiesOf(List.of(SharedFile.ofClassArchive(file))).get(0).getPath().toUri());
  }

  @Test
  void aLaterJobUploadsNothing() throws IOException {
    Path first = copyFor(1, "code");
    Object inode = Files.getAttribute(first, "fileKey");

    assertThat(copyFor(2, "code")).isEqualTo(first).hasContent("code");
    assertThat(Files.getAttribute(first, "fileKey")).isEqualTo(inode);
  }

  @Test
  void anUploadThatFailsLeavesNothing() throws IOException {
    KeptFiles kept = job(1);
    SharedFile tooLarge =
        new SharedFile(
            "0".repeat(16),
            "jsa",
            out -> {
              out.write(1);
              throw new IOException("over the quota");
            });

    assertThat(kept.claim()).isTrue();
    assertThatThrownBy(() -> kept.copiesOf(List.of(tooLarge))).hasMessage("over the quota");
    assertThat(staging(1)).isEmptyDirectory();
  }

  @Test
  void aCopyThatWasCutShortIsNotUsed() throws IOException {
    Path first = copyFor(1, "code");
    Files.writeString(first, "co");

    assertThat(copyFor(2, "code")).hasContent("code");
  }

  @Test
  void theOldestCopiesGoOnceTheUserHasNoOtherJob() throws IOException {
    List<Path> copies = new ArrayList<>();
    for (int job = 0; job <= KeptFiles.ALWAYS_KEPT; job++) {
      copies.add(copyFor(job, "release " + job));
      Files.setLastModifiedTime(copies.get(job), FileTime.from(job, SECONDS));
    }
    assertThat(copies).allMatch(Files::exists);

    for (int job = 0; job < copies.size(); job++) {
      Files.delete(staging(job));
    }
    Path notes = Files.writeString(copies.get(0).resolveSibling("notes.jar"), "mine");

    assertThat(copyFor(99, "release 0")).isEqualTo(copies.get(0));
    assertThat(copies).filteredOn(Files::notExists).containsExactly(copies.get(1));
    assertThat(notes).exists();
  }

  @Test
  void aFolderThatOthersCanWriteToIsNotUsed() throws IOException {
    Path jars = copyFor(1, "code").getParent();
    for (String mode : List.of("rwxrwx---", "rwx---rwx", "rwxr-xr-x")) {
      Files.setPosixFilePermissions(jars, PosixFilePermissions.fromString(mode));
      assertThat(job(2).claim()).as(mode).isEqualTo(mode.equals("rwxr-xr-x"));
    }
  }
}
