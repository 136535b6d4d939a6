package dev.bobbin.codec;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.util.Pool;
import dev.bobbin.executor.internal.io.BulkInputStream;
import dev.bobbin.executor.internal.io.BulkOutputStream;
import dev.bobbin.executor.internal.io.Digester;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Encodes any object with Kryo. The bytes are written as length-prefixed chunks that end with an
 * empty one, so a large value streams and Kryo cannot read past its end.
 *
 * @param references whether an object that occurs twice is written once; false for keys, where
 *     sharing must not change the bytes
 * @param usual the expected class, whose name is left out; or a JDK class to decode keys as
 */
record KryoCodec<T>(boolean references, @Nullable Class<?> usual) implements Codec<T> {
  private static final int CHUNK_BYTES = 4096;

  private record Engine(ExactKryo kryo, Output output, ShrinkingInput input) {}

  /** An input that drops its string buffer, which Kryo keeps at the largest size ever needed. */
  private static final class ShrinkingInput extends Input {
    ShrinkingInput() {
      super(CHUNK_BYTES);
    }

    void detach() {
      setInputStream(null);
      if (chars.length > CHUNK_BYTES) {
        chars = new char[CHUNK_BYTES];
      }
    }
  }

  private static final Pool<Engine> WITH_REFERENCES = pool(true);
  private static final Pool<Engine> WITHOUT_REFERENCES = pool(false);

  @Override
  public Codec<T> forKeys() {
    return new KryoCodec<>(false, usual);
  }

  @Override
  public void encode(T value, Encoder out) {
    if (out instanceof Digester digest) {
      ObjectDigests.add(value, digest);
      return;
    }
    withEngine(
        engine -> {
          engine.output().setOutputStream(new ChunksOut(out));
          write(engine.kryo(), engine.output(), value);
          engine.output().flush();
          out.writeSize(0);
          return value;
        });
  }

  @Override
  @SuppressWarnings("unchecked") // Whoever chose the codec named the type.
  public T decode(Decoder in) {
    return withEngine(
        engine -> {
          ChunksIn chunks = new ChunksIn(in);
          engine.input().setInputStream(chunks);
          T value = (T) read(engine.kryo(), engine.input());
          engine.kryo().finishReading();
          if (chunks.read() >= 0) {
            throw new IllegalStateException(
                "Kryo left part of a " + value.getClass().getName() + " unread");
          }
          return value;
        });
  }

  private void write(ExactKryo kryo, Output output, Object value) {
    if (usual == null) {
      kryo.writeClassAndObject(output, value);
    } else if (ClassShape.isJdk(usual)) {
      kryo.writeDeclared(output, value, usual);
    } else if (value.getClass() == usual) {
      output.writeBoolean(true);
      kryo.writeObject(output, value);
    } else {
      output.writeBoolean(false);
      kryo.writeClassAndObject(output, value);
    }
  }

  private Object read(ExactKryo kryo, Input input) {
    if (usual != null && ClassShape.isJdk(usual)) {
      return requireNonNull(kryo.readDeclared(input, usual));
    }
    return usual != null && input.readBoolean()
        ? kryo.readObject(input, usual)
        : kryo.readClassAndObject(input);
  }

  /** Runs work on a pooled engine. One that throws is in an unknown state, so it is discarded. */
  private T withEngine(Function<Engine, T> work) {
    Pool<Engine> pool = references ? WITH_REFERENCES : WITHOUT_REFERENCES;
    Engine engine = pool.obtain();
    ClassLoader loader = Thread.currentThread().getContextClassLoader();
    engine.kryo().setClassLoader(requireNonNullElse(loader, KryoCodec.class.getClassLoader()));
    T result;
    try {
      result = work.apply(engine);
    } catch (KryoException e) {
      throw e.getCause() instanceof RefusedClassException refusal ? refusal : e;
    }
    engine.kryo().reset();
    engine.output().setOutputStream(null);
    engine.input().detach();
    pool.free(engine);
    return result;
  }

  private static Pool<Engine> pool(boolean references) {
    return new Pool<>(true, false, 64) {
      @Override
      protected Engine create() {
        return new Engine(
            references ? new ValueKryo() : new KeyKryo(),
            new Output(CHUNK_BYTES),
            new ShrinkingInput());
      }
    };
  }

  private static final class ChunksOut extends BulkOutputStream {
    private final Encoder out;

    ChunksOut(Encoder out) {
      this.out = out;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
      if (length > 0) {
        out.writeSize(length);
        out.writeRaw(bytes, offset, length);
      }
    }
  }

  private static final class ChunksIn extends BulkInputStream {
    private final Decoder in;
    private int left;

    ChunksIn(Decoder in) {
      this.in = in;
      left = in.readSize();
    }

    @Override
    protected int readSome(byte[] target, int offset, int length) {
      if (left == 0) {
        return -1;
      }
      int count = Math.min(length, left);
      in.readRaw(target, offset, count);
      left -= count;
      if (left == 0) {
        left = in.readSize();
      }
      return count;
    }
  }
}
