package dev.bobbin.cli.internal;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.function.Consumer;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Prints a job's standard output once, across attempts of its driver. A new attempt prints from the
 * start, so as many bytes as were already shown are held back. If they differ from those, they are
 * printed after all, with a notice.
 */
final class PrintedOnce extends OutputStream {
  private final OutputStream out;
  private final Consumer<String> notice;
  private final CRC32C shownChecksum = new CRC32C();
  private long shown;
  private @Nullable FileChannel held;

  PrintedOnce(OutputStream out, Consumer<String> notice) {
    this.out = out;
    this.notice = notice;
  }

  void startNewAttempt() throws IOException {
    close();
    if (shown > 0) {
      held =
          FileChannel.open(Files.createTempFile("bobbin-", ".out"), READ, WRITE, DELETE_ON_CLOSE);
    }
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    int repeated = 0;
    if (held != null) {
      repeated = (int) Math.min(length, shown - held.size());
      Channels.newOutputStream(held).write(bytes, offset, repeated);
      if (held.size() == shown) {
        releaseHeld();
      }
    }
    out.write(bytes, offset + repeated, length - repeated);
    shownChecksum.update(bytes, offset + repeated, length - repeated);
    shown += length - repeated;
  }

  /**
   * Drops the held bytes if they match what was shown, and otherwise prints them. Call it when the
   * job has succeeded, in case the last attempt printed less.
   */
  void releaseHeld() throws IOException {
    FileChannel repeated = held;
    if (repeated != null && repeated.size() > 0) {
      CRC32C checksum = new CRC32C();
      Channels.newInputStream(repeated.position(0))
          .transferTo(new CheckedOutputStream(OutputStream.nullOutputStream(), checksum));
      if (repeated.size() != shown || checksum.getValue() != shownChecksum.getValue()) {
        notice.accept(
            "This attempt prints something else. The %,d bytes before this point are an earlier attempt's; all of this one's follow."
                .formatted(shown));
        shownChecksum.reset();
        shown =
            Channels.newInputStream(repeated.position(0))
                .transferTo(new CheckedOutputStream(out, shownChecksum));
      }
    }
    close();
  }

  @Override
  public void close() throws IOException {
    if (held != null) {
      held.close();
      held = null;
    }
  }
}
