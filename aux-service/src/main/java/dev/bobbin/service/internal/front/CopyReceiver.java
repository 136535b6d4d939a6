package dev.bobbin.service.internal.front;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.ProtocolLimits;
import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.rpc.Reply;
import dev.bobbin.protocol.internal.rpc.Session;
import dev.bobbin.protocol.internal.wire.CopyItem;
import dev.bobbin.protocol.internal.wire.PutCopy;
import dev.bobbin.protocol.internal.wire.Request;
import dev.bobbin.protocol.internal.wire.Response;
import dev.bobbin.protocol.internal.wire.UploadEnd;
import dev.bobbin.service.internal.storage.block.IncomingCopies;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import javax.crypto.Cipher;

/** Answers the requests with which copies arrive on a node, and are published or discarded. */
public record CopyReceiver(IncomingCopies incoming, CopyCredentials credentials)
    implements Session {
  @Override
  public Reply serve(Request request) throws IOException {
    switch (request.getBodyCase()) {
      case PUT_COPY -> {
        return receive(request.getPutCopy());
      }
      case PUBLISH_COPIES -> {
        for (CopyItem item : checked(request.getPublishCopies().getItemsList())) {
          incoming.publish(copyOf(item), item.getLength());
        }
      }
      case DISCARD_COPIES -> {
        for (CopyItem item : checked(request.getDiscardCopies().getItemsList())) {
          incoming.discard(copyOf(item));
        }
      }
      default -> throw Session.unsupported(request);
    }
    return Reply.ok();
  }

  static List<CopyItem> checked(List<CopyItem> items) {
    if (items.size() > ProtocolLimits.MAX_ITEMS_PER_COPY) {
      throw StatusException.invalid(
          "A request names up to " + ProtocolLimits.MAX_ITEMS_PER_COPY + " copies");
    }
    return items;
  }

  public static IncomingCopies.Copy copyOf(CopyItem item) {
    if (BlockId.parse(item.getUpload()) instanceof BlockId.TempLocal upload) {
      return new IncomingCopies.Copy(
          BlockId.parse(item.getBlock()), item.getPartitions(), upload, item.getVersion());
    }
    throw StatusException.invalid("An upload is a temp_local block");
  }

  private Reply receive(PutCopy request) throws IOException {
    if (request.getOffset() < 0 || request.getSalt().isEmpty() == credentials.encrypts()) {
      throw StatusException.invalid(
          "A copy's offset is not negative, and both nodes must agree on its encryption");
    }
    IncomingCopies.Copy copy = copyOf(request.getItem());
    if (!credentials.encrypts()) {
      return new Plain(incoming.write(copy, request.getOffset()));
    }
    CopyCipher cipher = new CopyCipher(Cipher.DECRYPT_MODE, credentials.secret(), request);
    ByteBuffer record = ByteBuffer.allocate(CopyCipher.RECORD_BYTES);
    return new Decrypting(incoming.write(copy, request.getOffset()), cipher, record);
  }

  private record Plain(IncomingCopies.Part part) implements Reply.Sink {
    @Override
    public void write(ByteBuf bytes) throws IOException {
      for (ByteBuffer buffer : bytes.nioBuffers()) {
        part.write(buffer);
      }
    }

    @Override
    public Response.Builder finish(UploadEnd end) {
      return Response.newBuilder();
    }

    @Override
    public void close() throws IOException {
      part.close();
    }
  }

  private record Decrypting(IncomingCopies.Part part, CopyCipher cipher, ByteBuffer record)
      implements Reply.Sink {
    @Override
    public void write(ByteBuf bytes) throws IOException {
      for (int from = bytes.readerIndex(); from < bytes.writerIndex(); ) {
        int count = Math.min(record.remaining(), bytes.writerIndex() - from);
        bytes.getBytes(from, record.slice(record.position(), count));
        from += count;
        if (!record.position(record.position() + count).hasRemaining()) {
          part.write(ByteBuffer.wrap(cipher.convert(record)));
        }
      }
    }

    /** The last record is never full, so a part that was cut short fails here. */
    @Override
    public Response.Builder finish(UploadEnd end) throws IOException {
      if (record.position() < CopyCipher.RECORD_BYTES - CopyCipher.PLAIN_BYTES) {
        throw StatusException.corrupt("A copy was cut short on its way");
      }
      part.write(ByteBuffer.wrap(cipher.convert(record)));
      return Response.newBuilder();
    }

    @Override
    public void close() throws IOException {
      part.close();
    }
  }
}
