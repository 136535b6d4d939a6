package dev.bobbin.codec;

import dev.bobbin.executor.internal.io.Digester;

/** Fixed-width encodings whose bytes, compared as unsigned, are in the order of the numbers. */
final class NumberCodecs {
  private NumberCodecs() {}

  enum Booleans implements Codec<Boolean> {
    PLAIN;

    @Override
    public void encode(Boolean value, Encoder out) {
      out.writeByte(value ? 1 : 0);
    }

    @Override
    public Boolean decode(Decoder in) {
      return in.readByte() != 0;
    }
  }

  enum Ints implements Codec<Integer> {
    ORDERED;

    @Override
    public void encode(Integer value, Encoder out) {
      out.writeInt(value ^ Integer.MIN_VALUE);
    }

    @Override
    public Integer decode(Decoder in) {
      return in.readInt() ^ Integer.MIN_VALUE;
    }
  }

  enum Longs implements Codec<Long> {
    ORDERED;

    @Override
    public void encode(Long value, Encoder out) {
      out.writeLong(value ^ Long.MIN_VALUE);
    }

    @Override
    public Long decode(Decoder in) {
      return in.readLong() ^ Long.MIN_VALUE;
    }
  }

  /** Flips the sign bit, and all other bits of a negative number so that it sorts in reverse. */
  enum Floats implements Codec<Float> {
    ORDERED;

    @Override
    public void encode(Float value, Encoder out) {
      if (out instanceof Digester digest) {
        digest.writeFloat(value);
        return;
      }
      int bits = Float.floatToIntBits(value);
      out.writeInt(bits ^ ((bits >> 31) | Integer.MIN_VALUE));
    }

    @Override
    public Float decode(Decoder in) {
      int bits = in.readInt();
      return Float.intBitsToFloat(bits ^ ((~bits >> 31) | Integer.MIN_VALUE));
    }
  }

  /** Flips bits as {@link Floats} does. */
  enum Doubles implements Codec<Double> {
    ORDERED;

    @Override
    public void encode(Double value, Encoder out) {
      if (out instanceof Digester digest) {
        digest.writeDouble(value);
        return;
      }
      long bits = Double.doubleToLongBits(value);
      out.writeLong(bits ^ ((bits >> 63) | Long.MIN_VALUE));
    }

    @Override
    public Double decode(Decoder in) {
      long bits = in.readLong();
      return Double.longBitsToDouble(bits ^ ((~bits >> 63) | Long.MIN_VALUE));
    }
  }
}
