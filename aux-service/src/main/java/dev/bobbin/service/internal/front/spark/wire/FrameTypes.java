package dev.bobbin.service.internal.front.spark.wire;

import java.nio.ByteBuffer;

/** A frame is an {@code i64} length that counts itself, one of these types, and its fields. */
final class FrameTypes {
  static final byte CHUNK_REQUEST = 0;
  static final byte CHUNK = 1;
  static final byte CHUNK_FAILURE = 2;
  static final byte RPC_REQUEST = 3;
  static final byte RPC_RESPONSE = 4;
  static final byte RPC_FAILURE = 5;
  static final byte DOWNLOAD_REQUEST = 6;
  static final byte DOWNLOAD = 7;
  static final byte DOWNLOAD_FAILURE = 8;
  static final byte ONE_WAY = 9;
  static final byte UPLOAD = 10;
  static final byte MERGED_META_REQUEST = 11;

  private FrameTypes() {}

  static ByteBuffer frame(byte type, Message fields) {
    byte[] bytes = fields.toBytes();
    int length = Long.BYTES + 1 + bytes.length;
    return ByteBuffer.allocate(length).putLong(length).put(type).put(bytes).flip();
  }
}
