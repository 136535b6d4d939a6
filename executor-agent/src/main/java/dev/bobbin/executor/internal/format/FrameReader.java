package dev.bobbin.executor.internal.format;

import dev.bobbin.executor.internal.io.BulkInputStream;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.wire.Status;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * Reads {@link Frame}s as plain bytes or as records, returning nothing from a frame until its
 * checksum has passed. Reading may continue after the source has reported its end, so one reader
 * and its buffers serve all the blocks of a fetch.
 */
public final class FrameReader extends BulkInputStream {
  /** How often a frame may arrive damaged, each time differently, before the read fails. */
  private static final int MAX_READS = 4;

  private final InputStream in;
  private final CRC32C crc = new CRC32C();
  private byte[] frame = new byte[Frame.HEADER_BYTES];
  private byte[] decompressed = new byte[0];
  private byte[] assembled = new byte[0];
  private int frameBytes;
  private boolean sourceFailed;

  // The unread part of the current frame.
  private byte[] plain = frame;
  private int position;
  private int end;

  private byte[] record = frame;
  private int recordStart;
  private int recordEnd;

  public FrameReader(InputStream in) {
    this.in = in;
  }

  /** Moves to the next record, or returns false at the end. Its bytes last until the next call. */
  public boolean nextRecord() {
    if (position == end && !nextFrame()) {
      return false;
    }
    int length = plain[position] >= 0 ? plain[position++] : readLongLength();
    if (length <= end - position) {
      record = plain;
      recordStart = position;
      position += length;
    } else {
      assemble(length);
    }
    recordEnd = recordStart + length;
    return true;
  }

  public byte[] record() {
    return record;
  }

  public int recordStart() {
    return recordStart;
  }

  public int recordEnd() {
    return recordEnd;
  }

  private int readLongLength() {
    long length = 0;
    for (int shift = 0; shift < Integer.SIZE && (position < end || nextFrame()); shift += 7) {
      byte next = plain[position++];
      length |= (next & 0x7fL) << shift;
      if (next >= 0 && length <= Integer.MAX_VALUE) {
        return (int) length;
      }
    }
    throw StatusException.corrupt("A record has no valid length");
  }

  /**
   * Joins a record that spans frames. The array grows only as bytes arrive, so a wrong length
   * cannot exhaust the heap.
   */
  private void assemble(int length) {
    for (int size = 0; size < length; ) {
      if (size == assembled.length) {
        assembled =
            Arrays.copyOf(
                assembled, (int) Math.min(length, Math.max(4L * size, Frame.MAX_PLAIN_BYTES)));
      }
      int read = read(assembled, size, Math.min(length, assembled.length) - size);
      if (read < 0) {
        throw StatusException.corrupt("The data ends inside a record");
      }
      size += read;
    }
    record = assembled;
    recordStart = 0;
  }

  @Override
  protected int readSome(byte[] target, int offset, int length) {
    if (position == end && !nextFrame()) {
      return -1;
    }
    int count = Math.min(length, end - position);
    System.arraycopy(plain, position, target, offset, count);
    position += count;
    return count;
  }

  /** Copies the remaining frames unchanged, each after its checksum has passed. */
  public void copyFrames(OutputStream out) throws IOException {
    while (receiveFrame()) {
      out.write(frame, 0, frameBytes);
    }
  }

  /**
   * Reads and verifies the next frame, and fetches it again if it is damaged and the source allows.
   * If the same wrong bytes arrive twice, the damage is on disk and not on the wire.
   */
  private boolean receiveFrame() {
    int previousChecksum = 0;
    for (int reads = 1; ; reads++) {
      try {
        boolean received = readFrame();
        if (reads > 1) {
          ((Rereadable) in).repaired();
        }
        return received;
      } catch (StatusException e) {
        if (sourceFailed || !(in instanceof Rereadable source)) {
          throw e;
        }
        int checksum = Checksums.of(frame, 0, frameBytes);
        if (reads > 1 && checksum == previousChecksum) {
          throw StatusException.corrupt(
              e.getMessage() + ". It came the same way twice, so the damage is on disk");
        } else if (reads == MAX_READS) {
          throw new StatusException(
              Status.UNAVAILABLE,
              "A frame was damaged on the wire " + reads + " times in a row",
              e);
        }
        previousChecksum = checksum;
        source.reread(frameBytes);
      }
    }
  }

  private boolean readFrame() {
    frameBytes = 0;
    if (!fill(Frame.HEADER_BYTES)) {
      if (frameBytes > 0) {
        throw StatusException.corrupt("The data ends inside a frame header");
      }
      return false;
    }
    int stored = Frame.storedLength(frame);
    frame = atLeast(frame, Frame.HEADER_BYTES + stored);
    if (!fill(stored)) {
      throw StatusException.corrupt("The data ends inside a frame");
    }
    Frame.verify(frame, stored, crc);
    return true;
  }

  private boolean nextFrame() {
    if (!receiveFrame()) {
      return false;
    }
    int stored = frameBytes - Frame.HEADER_BYTES;
    if (Frame.kind(frame) == Frame.PLAIN) {
      plain = frame;
      position = Frame.HEADER_BYTES;
      end = position + stored;
    } else {
      decompressed = atLeast(decompressed, Frame.plainLength(frame));
      Frame.decompress(frame, stored, decompressed);
      plain = decompressed;
      position = 0;
      end = Frame.plainLength(frame);
    }
    return true;
  }

  /** Appends this many bytes to the frame, and returns false if the source ends first. */
  private boolean fill(int length) {
    try {
      int read = in.readNBytes(frame, frameBytes, length);
      frameBytes += read;
      return read == length;
    } catch (IOException | StatusException e) {
      sourceFailed = true;
      throw StatusException.of(e);
    }
  }

  private static byte[] atLeast(byte[] array, int length) {
    return array.length >= length
        ? array
        : Arrays.copyOf(array, Math.min(2 * length, Frame.HEADER_BYTES + Frame.MAX_PLAIN_BYTES));
  }

  @Override
  public void close() {
    Io.run(in::close);
  }
}
