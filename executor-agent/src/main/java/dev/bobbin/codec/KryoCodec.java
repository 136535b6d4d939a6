package dev.bobbin.codec;

import static java.util.Objects.requireNonNull;

import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import dev.bobbin.executor.internal.io.Digester;
import org.jspecify.annotations.Nullable;

/**
 * Encodes any object with Kryo.
 *
 * @param references whether an object that occurs twice is written once; false for keys, where
 *     sharing must not change the bytes
 * @param usual the expected class, whose name is left out; or a JDK class to decode keys as
 */
record KryoCodec<T>(boolean references, @Nullable Class<?> usual) implements Codec<T> {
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
    KryoEngines.Slot slot = engines().take();
    boolean succeeded = false;
    try {
      KryoEngine engine = engines().engineOf(slot);
      write(engine.kryo, engine.startWriting(out), value);
      engine.finishWriting();
      succeeded = true;
    } catch (KryoException e) {
      throw unwrapped(e);
    } finally {
      slot.release(succeeded);
    }
  }

  @Override
  @SuppressWarnings("unchecked") // Whoever chose the codec named the type.
  public T decode(Decoder in) {
    KryoEngines.Slot slot = engines().take();
    boolean succeeded = false;
    try {
      KryoEngine engine = engines().engineOf(slot);
      Object value = read(engine.kryo, engine.startReading(in));
      engine.finishReading(value);
      succeeded = true;
      return (T) value;
    } catch (KryoException e) {
      throw unwrapped(e);
    } finally {
      slot.release(succeeded);
    }
  }

  private KryoEngines engines() {
    return references ? KryoEngines.WITH_REFERENCES : KryoEngines.WITHOUT_REFERENCES;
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

  private static RuntimeException unwrapped(KryoException failure) {
    return failure.getCause() instanceof RefusedClassException refusal ? refusal : failure;
  }
}
