package dev.bobbin.executor.internal.broadcast;

import dev.bobbin.block.BlockId;
import dev.bobbin.executor.internal.format.FrameReader;
import dev.bobbin.executor.internal.io.BulkInputStream;
import java.io.InputStream;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the pieces of a {@link PieceWriter} as one stream, opening each when it is reached. */
final class PieceReader extends BulkInputStream {
  private final int broadcast;
  private final Function<BlockId.BroadcastPiece, InputStream> framesOfPiece;
  private @Nullable FrameReader piece;
  private int pieces;
  private long position;

  PieceReader(int broadcast, Function<BlockId.BroadcastPiece, InputStream> framesOfPiece) {
    this.broadcast = broadcast;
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
      piece = new FrameReader(framesOfPiece.apply(new BlockId.BroadcastPiece(broadcast, pieces++)));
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
