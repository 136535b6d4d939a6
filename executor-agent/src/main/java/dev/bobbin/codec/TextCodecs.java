package dev.bobbin.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

/** Codecs for bytes and strings. Values get a length prefix; keys a terminator, to keep order. */
final class TextCodecs {
  private TextCodecs() {}

  enum Bytes implements Codec<byte[]> {
    SIZED {
      @Override
      public void encode(byte[] value, Encoder out) {
        out.writeBytes(value);
      }

      @Override
      public byte[] decode(Decoder in) {
        return in.readBytes();
      }
    },
    TERMINATED {
      @Override
      public void encode(byte[] value, Encoder out) {
        TerminatedBytes.write(value, out);
      }

      @Override
      public byte[] decode(Decoder in) {
        return TerminatedBytes.read(in);
      }
    };

    @Override
    public Codec<byte[]> forKeys() {
      return TERMINATED;
    }
  }

  enum Strings implements Codec<String> {
    SIZED {
      @Override
      public void encode(String value, Encoder out) {
        out.writeString(value);
      }

      @Override
      public String decode(Decoder in) {
        return in.readString();
      }
    },
    TERMINATED {
      @Override
      public void encode(String value, Encoder out) {
        TerminatedBytes.write(value, out);
      }

      @Override
      public String decode(Decoder in) {
        return new String(TerminatedBytes.read(in), UTF_8);
      }
    };

    @Override
    public Codec<String> forKeys() {
      return TERMINATED;
    }
  }
}
