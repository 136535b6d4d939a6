package dev.bobbin.spark.internal.read;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;
import java.util.Enumeration;
import org.apache.spark.network.util.LimitedInputStream;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.storage.BlockId;
import org.jspecify.annotations.Nullable;

/**
 * Decodes a bundle, as one stream where codec and serializer allow it, and otherwise range by
 * range. Damage is reported as a fetch failure of the damaged range.
 *
 * <p>A task may end while another thread reads, as with {@code pipe}. This object's lock keeps that
 * thread from reading freed memory.
 */
final class BundleDecoder implements Closeable {
  private final ReadContext read;
  private final SerializerManager serializers;
  private final Bundle bundle;

  /** The position in the bundle. Only the reading thread replaces it, under the lock. */
  private InputStream bytes;

  @GuardedBy("this")
  private @Nullable Decoded current;

  /** Set under the lock. Not annotated, since {@link #decrypt} reads it inside Spark's streams. */
  private boolean closed;

  /** Takes ownership of the bundle's buffer. */
  BundleDecoder(ReadContext read, Bundle bundle) {
    this.read = read;
    this.bundle = bundle;
    serializers = read.env().serializerManager();
    try {
      bytes = bundle.bytes().createInputStream();
    } catch (IOException e) {
      bundle.release();
      throw FetchFailures.unreadable(read, bundle.ranges().get(0), e);
    }
    bytes.mark(Integer.MAX_VALUE);
  }

  /** Returns the next stream, or null at the end. The previous one must have been read fully. */
  synchronized @Nullable BlockStream next() throws IOException {
    if (closed) {
      return null;
    }
    int first = 0;
    if (current != null) {
      current.finish();
      first = current.end;
    }
    int count = bundle.ranges().size();
    if (first == count) {
      return null;
    }
    read.counters().decoders.inc();
    current = new Decoded(first, read.concatenable() ? count : first + 1);
    return current;
  }

  private interface Reading {
    int read() throws IOException;
  }

  /** The decoded ranges from {@code first} until {@code end}, starting at the current position. */
  private final class Decoded extends BlockStream {
    private final int first;
    private final int end;
    private final InputStream raw;
    private final InputStream plain;
    private boolean exhausted;
    private boolean open = true;

    Decoded(int first, int end) {
      this.first = first;
      this.end = end;
      raw = nextBytes(lengthOf(first, end));
      try {
        plain = decode(raw, first, end);
      } catch (IOException e) {
        throw reportDamage(first, end, e);
      }
    }

    @Override
    public int read() {
      return guarded(plain::read);
    }

    @Override
    public int read(byte[] buffer, int offset, int length) {
      return guarded(() -> plain.read(buffer, offset, length));
    }

    @Override
    RuntimeException damaged(IOException cause) {
      synchronized (BundleDecoder.this) {
        checkOpen();
        return reportDamage(first, end, cause);
      }
    }

    private int guarded(Reading reading) {
      synchronized (BundleDecoder.this) {
        checkOpen();
        try {
          int result = reading.read();
          exhausted |= result < 0;
          return result;
        } catch (IOException e) {
          throw reportDamage(first, end, e);
        }
      }
    }

    /** Closes the stream and skips its bytes. An early end is damage, as it hides ranges. */
    void finish() throws IOException {
      if (end - first > 1 && (!exhausted || raw.available() > 0)) {
        throw reportDamage(first, end, new IOException("The records end before their bytes do"));
      }
      close();
      if (end < bundle.ranges().size()) {
        bytes.skipNBytes(raw.available());
      }
    }

    @Override
    public void close() throws IOException {
      if (open) {
        open = false;
        plain.close();
      }
    }
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("A shuffle is being read after its task has ended");
    }
  }

  private InputStream decode(InputStream raw, int first, int end) throws IOException {
    // Spark uses the id only to choose between its compression settings.
    BlockId anyBlock = bundle.ranges().get(first).id(read.shuffle(), false);
    InputStream decrypted = serializers.encryptionEnabled() ? decrypt(raw, first, end) : raw;
    return serializers.wrapForCompression(anyBlock, decrypted);
  }

  /** Decrypts range by range, since each block has its own initialisation vector. */
  @SuppressWarnings("JdkObsolete") // It is what SequenceInputStream takes.
  private InputStream decrypt(InputStream raw, int first, int end) {
    return new SequenceInputStream(
        new Enumeration<>() {
          private int next = first;

          @Override
          public boolean hasMoreElements() {
            // Closing opens all remaining elements, which must not read freed memory.
            return next < end && !closed;
          }

          @Override
          public InputStream nextElement() {
            long length = bundle.lengths()[next++];
            return serializers.wrapForEncryption(new LimitedInputStream(raw, length, false));
          }
        });
  }

  private InputStream nextBytes(long length) {
    return new LimitedInputStream(bytes, length, false);
  }

  private long lengthOf(int first, int end) {
    return Arrays.stream(bundle.lengths(), first, end).sum();
  }

  private RuntimeException reportDamage(int first, int end, IOException cause) {
    try {
      int damaged = findDamaged(first, end);
      seek(lengthOf(0, damaged));
      return FetchFailures.damaged(
          read, bundle.ranges().get(damaged), nextBytes(bundle.lengths()[damaged]), cause);
    } catch (IOException e) {
      cause.addSuppressed(e);
      return FetchFailures.unreadable(read, bundle.ranges().get(first), cause);
    }
  }

  /**
   * Finds the damaged range by decoding each alone, since a decoder reads ahead. If all decode, it
   * returns the last range that the decoder had reached.
   */
  private int findDamaged(int first, int end) throws IOException {
    long reached = lengthOf(0, bundle.ranges().size()) - bytes.available();
    long offset = lengthOf(0, first);
    for (int range = first; ; range++) {
      long length = bundle.lengths()[range];
      seek(offset);
      offset += length;
      if (offset >= reached || range == end - 1 || !decodesAlone(range, length)) {
        return range;
      }
    }
  }

  private boolean decodesAlone(int range, long length) {
    try (InputStream alone = decode(nextBytes(length), range, range + 1)) {
      alone.transferTo(OutputStream.nullOutputStream());
      return true;
    } catch (IOException damaged) {
      return false;
    }
  }

  private void seek(long offset) throws IOException {
    if (bytes.markSupported()) {
      bytes.reset();
    } else {
      bytes.close();
      bytes = bundle.bytes().createInputStream();
    }
    bytes.skipNBytes(offset);
  }

  @Override
  public synchronized void close() throws IOException {
    if (!closed) {
      closed = true;
      try (InputStream source = bytes) {
        if (current != null) {
          current.close();
        }
      } finally {
        bundle.release();
      }
    }
  }
}
