package dev.bobbin.executor.internal.broadcast;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.format.Encoding;
import dev.bobbin.executor.internal.format.FrameWriter;
import dev.bobbin.executor.internal.io.BulkOutputStream;
import dev.bobbin.executor.internal.memory.ChunkedByteBuffer;
import java.util.function.BiConsumer;

/**
 * Cuts a serialized value into pieces of 4 MiB, and hands on the frames of each. The last piece is
 * the first one that is shorter, so it may be empty, and a reader needs no count.
 */
final class PieceWriter extends BulkOutputStream {
  static final int PIECE_BYTES = 4 << 20;

  private final Encoding encoding;
  private final int broadcast;
  private final BiConsumer<BlockId, ChunkedByteBuffer> pieces;
  private ChunkedByteBuffer.Builder piece = new ChunkedByteBuffer.Builder();
  private FrameWriter frames;
  private long written;

  PieceWriter(int broadcast, Encoding encoding, BiConsumer<BlockId, ChunkedByteBuffer> pieces) {
    this.broadcast = broadcast;
    this.encoding = encoding;
    this.pieces = pieces;
    frames = encoding.frames(piece);
  }

  /** Returns the number of the piece being written. */
  int piece() {
    return (int) (written / PIECE_BYTES);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    while (length > 0) {
      int number = piece();
      int count = (int) Math.min(length, PIECE_BYTES - written % PIECE_BYTES);
      frames.write(bytes, offset, count);
      written += count;
      offset += count;
      length -= count;
      if (piece() > number) {
        endPiece(number);
      }
    }
  }

  /** Hands on the last piece, and returns the size of the whole value. */
  long finish() {
    endPiece(piece());
    return written;
  }

  private void endPiece(int number) {
    frames.flush();
    pieces.accept(new BlockId.BroadcastPiece(broadcast, number), piece.build());
    piece = new ChunkedByteBuffer.Builder();
    frames = encoding.frames(piece);
  }
}
