package dev.bobbin.service.internal.storage.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What may happen while the disk is slow to open one file. */
class OpenFilesTest {
  private static final String SLOW = "Aa";
  private static final String SAME_HASH = "BB";

  private final OpenFiles files = new OpenFiles(8, Duration.ofHours(1));
  private final OpenFiles.Section<String, OpenFile> section =
      files.newSection(String.class, OpenFile.class);
  private final Semaphore disk = new Semaphore(0);
  private final FutureTask<OpenFile> slow =
      new FutureTask<>(
          () ->
              section.acquire(
                  SLOW,
                  () -> {
                    disk.acquireUninterruptibly();
                    return anyFile();
                  }));

  private static OpenFile anyFile() throws IOException {
    Path path = Path.of("/dev/null");
    return new OpenFile(path, FileChannel.open(path));
  }

  @BeforeEach
  void startTheSlowOpen() {
    new Thread(slow).start();
    await().until(disk::hasQueuedThreads);
  }

  @AfterEach
  void nothingStaysOpen() throws Exception {
    disk.release();
    files.release(slow.get());
    files.close();
    assertThat(files.count()).isZero();
  }

  private FutureTask<OpenFile> acquiring(String name) {
    return new FutureTask<>(() -> section.acquire(name, OpenFilesTest::anyFile));
  }

  private void letTheDiskAnswerWhileWaitedForBy(FutureTask<?> task) {
    Thread thread = new Thread(task);
    thread.start();
    await().until(() -> thread.getState() == Thread.State.WAITING);
    disk.release();
  }

  @Test
  void anotherFileOpens() throws Exception {
    FutureTask<OpenFile> other = acquiring(SAME_HASH);
    new Thread(other).start();
    await().until(other::isDone);
    files.release(other.get());
  }

  @Test
  void aSecondReaderSharesTheFile() throws Exception {
    FutureTask<OpenFile> second = acquiring(SLOW);
    letTheDiskAnswerWhileWaitedForBy(second);
    assertThat(second.get()).isSameAs(slow.get());
    files.release(second.get());
  }

  @Test
  void aFileThatIsDeletedMeanwhileIsNotCached() throws Exception {
    FutureTask<String> invalidating = new FutureTask<>(() -> section.invalidate(SLOW), "done");
    letTheDiskAnswerWhileWaitedForBy(invalidating);
    invalidating.get();
    assertThat(section.acquireIfOpen(SLOW)).isNull();
  }
}
