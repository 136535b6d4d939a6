package dev.bobbin.service.internal.front.spark.wire;

import dev.bobbin.protocol.internal.StatusException;
import java.nio.ByteBuffer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A frame that a client sends. */
public sealed interface ClientFrame {
  /** Asks for a stream's next block, and says how the answer is framed. */
  sealed interface BlockRequest extends ClientFrame {
    long stream();

    int chunk();

    /** Returns what goes before a block of this length. */
    ByteBuffer header(long length);

    ByteBuffer failure(String error);
  }

  /** Asks for a block inside a frame, which the client gathers in memory. */
  record Chunk(long stream, int chunk) implements BlockRequest {
    private static final int HEADER_BYTES = 2 * Long.BYTES + 1 + Integer.BYTES;

    @Override
    public ByteBuffer header(long length) {
      if (HEADER_BYTES + length >= Integer.MAX_VALUE) {
        throw StatusException.invalid(
            "A block of %d bytes fits no frame. Lower spark.network.maxRemoteBlockSizeFetchToMem."
                .formatted(length));
      }
      ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES).putLong(HEADER_BYTES + length);
      return header.put(FrameTypes.CHUNK).putLong(stream).putInt(chunk).flip();
    }

    @Override
    public ByteBuffer failure(String error) {
      return FrameTypes.frame(
          FrameTypes.CHUNK_FAILURE, new Message().putLong(stream).putInt(chunk).putString(error));
    }
  }

  /** Asks for a block after a frame, which the client writes to disk. */
  record Download(long stream, int chunk, String id) implements BlockRequest {
    private static final Pattern ID = Pattern.compile("(\\d{1,18})_(\\d{1,9})");

    /** Parses an id. A malformed one names a stream that does not exist. */
    static Download of(String id) {
      Matcher parts = ID.matcher(id);
      return parts.matches()
          ? new Download(Long.parseLong(parts.group(1)), Integer.parseInt(parts.group(2)), id)
          : new Download(-1, 0, id);
    }

    @Override
    public ByteBuffer header(long length) {
      return FrameTypes.frame(FrameTypes.DOWNLOAD, new Message().putString(id).putLong(length));
    }

    @Override
    public ByteBuffer failure(String error) {
      return FrameTypes.frame(
          FrameTypes.DOWNLOAD_FAILURE, new Message().putString(id).putString(error));
    }
  }

  /**
   * A request whose response carries its id. For an upload the body is its description, without the
   * bytes that followed. A request about merged blocks has an empty body.
   */
  record Rpc(long id, ByteBuffer body) implements ClientFrame {
    public Fields fields() {
      return new Fields(body.duplicate());
    }

    public ByteBuffer response(Message answer) {
      return FrameTypes.frame(
          FrameTypes.RPC_RESPONSE, new Message().putLong(id).putBytes(answer.toBytes()));
    }

    public ByteBuffer failure(String error) {
      return FrameTypes.frame(FrameTypes.RPC_FAILURE, new Message().putLong(id).putString(error));
    }
  }

  /** Returns what the frame holds in memory, beyond a few fields. */
  default int bytes() {
    return this instanceof Rpc rpc
        ? rpc.body().capacity()
        : this instanceof Download download ? download.id().length() : 0;
  }
}
