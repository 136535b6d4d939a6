package dev.bobbin.service.internal.front.spark.wire;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.wire.Status;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a connection's bytes into {@link ClientFrame}s. It drops uploads and one-way messages, which
 * only push-based shuffle sends.
 */
public final class FrameDecoder extends BoundedDecoder {
  /** Fits the largest request under Spark's default limits, which is one for many tiny blocks. */
  public static final int MAX_FRAME_BYTES = 8 << 20;

  /** Bounds what a peer can make the server buffer before it has authenticated. */
  private static final int MAX_HANDSHAKE_BYTES = 1024;

  private boolean admitted;
  private ClientFrame.@Nullable Rpc upload;
  private long uploadLeft;

  public void admit() {
    admitted = true;
  }

  @Override
  protected void take(ByteBuf in, List<Object> out) {
    if (upload == null) {
      byte[] frame = readFrame(in, admitted ? MAX_FRAME_BYTES : MAX_HANDSHAKE_BYTES);
      if (frame != null) {
        parse(ByteBuffer.wrap(frame), out);
      }
    }
    if (upload != null) {
      int dropped = (int) Math.min(uploadLeft, in.readableBytes());
      in.skipBytes(dropped);
      uploadLeft -= dropped;
      if (uploadLeft == 0) {
        out.add(upload);
        upload = null;
      }
    }
  }

  private void parse(ByteBuffer frame, List<Object> out) {
    Fields fields = new Fields(frame);
    int type = fields.readByte();
    if (!admitted && type != FrameTypes.RPC_REQUEST) {
      throw new StatusException(
          Status.UNAUTHENTICATED, "A frame of type " + type + " came before authentication");
    }
    switch (type) {
      case FrameTypes.CHUNK_REQUEST ->
          out.add(new ClientFrame.Chunk(fields.readLong(), fields.readInt()));
      case FrameTypes.DOWNLOAD_REQUEST -> out.add(ClientFrame.Download.of(fields.readString()));
      case FrameTypes.RPC_REQUEST -> {
        long id = fields.readLong();
        // Skip the body's length, which follows from the frame's.
        fields.skip(Integer.BYTES);
        out.add(new ClientFrame.Rpc(id, frame.slice()));
      }
      case FrameTypes.UPLOAD -> {
        upload = new ClientFrame.Rpc(fields.readLong(), ByteBuffer.wrap(fields.readBytes()));
        uploadLeft = fields.readLong();
        if (uploadLeft < 0) {
          throw StatusException.invalid("An upload has " + uploadLeft + " bytes");
        }
      }
      case FrameTypes.MERGED_META_REQUEST ->
          out.add(new ClientFrame.Rpc(fields.readLong(), ByteBuffer.allocate(0)));
      case FrameTypes.ONE_WAY -> {}
      default -> throw StatusException.invalid("A client sends no frame of type " + type);
    }
  }
}
