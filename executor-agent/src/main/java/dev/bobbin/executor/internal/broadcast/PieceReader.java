package dev.bobbin.executor.internal.broadcast;

import dev.bobbin.executor.internal.format.BulkInputStream;
import dev.bobbin.executor.internal.format.FrameReader;
import java.io.InputStream;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Joins the pieces that a {@link PieceWriter} cut, asking for each when it is reached. */
final class PieceReader extends BulkInputStream {
  private final IntFunction<InputStream> framesOfPiece;
  private @Nullable FrameReader piece;
  private int pieces;
  private long position;

  PieceReader(IntFunction<InputStream> framesOfPiece) {
    this.framesOfPiece = framesOfPiece;
  }

  @Override
  protected int readSome(byte[] target, int offset, int length) {
    while (true) {
      int read = piece == null ? -1 : piece.read(target, offset, length);
      if (read >= 0) {
        position += read;
        return read;
      }
      close();
      if (position < (long) pieces * PieceWriter.PIECE_BYTES) {
        return -1;
      }
      piece = new FrameReader(framesOfPiece.apply(pieces++));
    }
  }

  @Override
  public void close() {
    if (piece != null) {
      piece.close();
      piece = null;
    }
  }
}
