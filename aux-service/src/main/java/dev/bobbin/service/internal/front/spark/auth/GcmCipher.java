package dev.bobbin.service.internal.front.spark.auth;

import com.google.crypto.tink.subtle.AesGcmHkdfStreaming;
import com.google.crypto.tink.subtle.StreamSegmentDecrypter;
import com.google.crypto.tink.subtle.StreamSegmentEncrypter;
import dev.bobbin.protocol.internal.StatusException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * AES-GCM in Tink's streaming format, as Spark frames it. A message is an {@code i64} length that
 * counts itself, Tink's header, and encrypted segments of 32 KiB. The length is the associated
 * data.
 *
 * <p>This drives Tink segment by segment. Its streams would block, and would shorten the first
 * segment by the header, which Spark does not.
 */
final class GcmCipher extends ConnectionCipher {
  static final String HKDF_MAC = "HmacSha256";
  static final int TAG_BYTES = 16;

  private static final int SEGMENT_BYTES = 32 << 10;
  private static final int PLAIN_SEGMENT_BYTES = SEGMENT_BYTES - TAG_BYTES;

  private final AesGcmHkdfStreaming streaming;
  private final int headerBytes;

  // The message that is arriving, if any.
  private @Nullable StreamSegmentDecrypter decrypter;
  private int nextSegment;
  private long bytesLeft;

  GcmCipher(byte[] key) throws GeneralSecurityException {
    streaming = new AesGcmHkdfStreaming(key, HKDF_MAC, key.length, SEGMENT_BYTES, 0);
    headerBytes = streaming.getHeaderLength();
  }

  @Override
  void encrypt(byte[] plain, ByteBuf out) throws GeneralSecurityException {
    int segments = (plain.length + PLAIN_SEGMENT_BYTES - 1) / PLAIN_SEGMENT_BYTES;
    int length = Long.BYTES + headerBytes + plain.length + segments * TAG_BYTES;
    StreamSegmentEncrypter encrypter = streaming.newStreamSegmentEncrypter(associatedData(length));
    ByteBuffer message = ByteBuffer.allocate(length).putLong(length).put(encrypter.getHeader());
    for (int start = 0; start < plain.length; start += PLAIN_SEGMENT_BYTES) {
      int count = Math.min(plain.length - start, PLAIN_SEGMENT_BYTES);
      encrypter.encryptSegment(
          ByteBuffer.wrap(plain, start, count), start + count == plain.length, message);
    }
    out.writeBytes(message.flip());
  }

  @Override
  protected void take(ByteBuf in, List<Object> out) throws GeneralSecurityException {
    if (decrypter == null) {
      if (in.readableBytes() >= Long.BYTES + headerBytes) {
        startMessage(in);
      }
      return;
    }
    int count = (int) Math.min(bytesLeft, SEGMENT_BYTES);
    if (in.readableBytes() >= count) {
      bytesLeft -= count;
      ByteBuffer plain = ByteBuffer.allocate(count);
      try {
        decrypter.decryptSegment(
            ByteBuffer.wrap(bytesOf(in, count)), nextSegment++, bytesLeft == 0, plain);
      } catch (GeneralSecurityException e) {
        throw StatusException.corrupt("An encrypted message was changed on its way");
      }
      out.add(Unpooled.wrappedBuffer(plain.flip()));
      if (bytesLeft == 0) {
        decrypter = null;
      }
    }
  }

  private void startMessage(ByteBuf in) throws GeneralSecurityException {
    long length = in.readLong();
    byte[] header = bytesOf(in, headerBytes);
    bytesLeft = length - Long.BYTES - headerBytes;
    if (header[0] != headerBytes || length < 0 || bytesLeft < TAG_BYTES) {
      throw StatusException.invalid(
          "The client does not encrypt with GCM, or with another spark.network.crypto.authEngineVersion");
    }
    nextSegment = 0;
    decrypter = streaming.newStreamSegmentDecrypter();
    decrypter.init(ByteBuffer.wrap(header), associatedData(length));
  }

  private static byte[] associatedData(long length) {
    return ByteBuffer.allocate(Long.BYTES).putLong(length).array();
  }
}
