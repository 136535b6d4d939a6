package dev.bobbin.service.internal.storage.foreign;

import static dev.bobbin.protocol.testing.Fixtures.openFilesUnder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OpenGuardTest {
  @AutoClose("shutdown")
  private final ExecutorService threads = OpenGuard.newThreads();

  @Test
  void aNamedPipeHoldsUpItsOwnApplicationUntilItOpens(@TempDir Path folder) throws Exception {
    Path file = Files.createFile(folder.resolve("file"));
    Path pipe = folder.resolve("pipe");
    assertThat(new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor()).isZero();
    OpenGuard guard = new OpenGuard(threads, Duration.ofMillis(100));

    for (int i = 0; i < OpenGuard.MAX_OVERDUE; i++) {
      assertThatThrownBy(() -> open(guard, pipe)).hasMessageContaining("did not open within");
    }
    assertThatThrownBy(() -> open(guard, file))
        .hasMessageContaining("other files of its application");
    open(new OpenGuard(threads, OpenGuard.TIMEOUT), file);

    FileChannel writer = FileChannel.open(pipe, StandardOpenOption.READ, StandardOpenOption.WRITE);
    try (writer) {
      await().ignoreExceptions().untilAsserted(() -> open(guard, file));
    }
    await().untilAsserted(() -> assertThat(openFilesUnder(folder)).isEmpty());
  }

  @Test
  void anErrorWhileOpeningReachesTheCaller() {
    Error error = new OutOfMemoryError("for a moment");
    OpenGuard guard = new OpenGuard(threads, OpenGuard.TIMEOUT);

    assertThatThrownBy(
            () ->
                guard.open(
                    Path.of("file"),
                    () -> {
                      throw error;
                    }))
        .hasCause(error);
  }

  private static void open(OpenGuard guard, Path path) throws IOException {
    guard.open(path, () -> FileChannel.open(path)).close();
  }
}
