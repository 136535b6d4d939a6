package dev.bobbin.codec;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/**
 * Writes an object by Java's serialization, as one part of a value that Kryo writes.
 *
 * <p>What Java cannot write, such as a plain record in a subclass of {@code ArrayList}, and what
 * Kryo has written already, is handed to Kryo, and the stream holds a number in its place. The
 * objects that stay in the stream join Kryo's references afterwards. So what was shared stays so.
 */
final class OwnSerialization extends Serializer<Object> {
  private static final ClassValue<Boolean> SERIALIZABLE_WHOLE =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return ClassShape.isSerializableWhole(type);
        }
      };

  private final References references;

  private record Handed(int index) implements Serializable {}

  OwnSerialization(References references) {
    this.references = references;
  }

  @Override
  public void write(Kryo kryo, Output output, Object object) {
    references.beginParts();
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    List<Object> kept;
    boolean again;
    do {
      bytes.reset();
      List<Object> handed;
      try (Writer writer = new Writer(bytes, object)) {
        writer.writeObject(object);
        kept = List.copyOf(writer.kept);
        writer.writeObject(kept.toArray());
        handed = writer.handed;
      } catch (IOException e) {
        RefusedClassException refusal =
            RefusedClassException.asValue(object.getClass(), "its serialization failed with " + e);
        refusal.initCause(e);
        throw refusal;
      }
      output.writeVarInt(handed.size(), true);
      handed.forEach(part -> kryo.writeClassAndObject(output, part));
      // If those led Kryo to an object in the stream, that must be handed over too.
      again = kept.stream().anyMatch(references::isWritten);
      output.writeBoolean(again);
    } while (again);

    try {
      bytes.writeTo(output);
    } catch (IOException e) {
      throw new KryoException(e);
    }
    kept.forEach(references::addWrittenObject);
    references.endParts();
  }

  @Override
  public Object read(Kryo kryo, Input input, Class<?> type) {
    Object[] handed;
    do {
      handed = new Object[input.readVarInt(true)];
      Arrays.setAll(handed, unused -> kryo.readClassAndObject(input));
    } while (input.readBoolean());
    try {
      // It reads no further than its objects. Closing it would close the input.
      Reader reader = new Reader(input, handed, kryo.getClassLoader());
      Object object = reader.readObject();
      for (Object kept : (Object[]) reader.readObject()) {
        references.setReadObject(references.nextReadId(Object.class), kept);
      }
      return object;
    } catch (IOException | ClassNotFoundException e) {
      throw new KryoException("Java's serialization could not read a value back: " + e, e);
    }
  }

  private final class Writer extends ObjectOutputStream {
    private final Object root;
    private final List<Object> handed = new ArrayList<>();
    private final List<Object> kept = new ArrayList<>();
    private final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());

    Writer(OutputStream out, Object root) throws IOException {
      super(out);
      this.root = root;
      enableReplaceObject(true);
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    protected Object replaceObject(Object object) {
      Class<?> type = object.getClass();
      if (object == root || type == String.class || !references.useReferences(type)) {
        return object;
      }
      if (!SERIALIZABLE_WHOLE.get(type) || references.isWritten(object)) {
        handed.add(object);
        return new Handed(handed.size() - 1);
      }
      // An unshared object comes by more than once.
      if (seen.add(object)) {
        kept.add(object);
      }
      return object;
    }
  }

  private static final class Reader extends ObjectInputStream {
    private final Object[] handed;
    private final ClassLoader loader;

    Reader(InputStream in, Object[] handed, ClassLoader loader) throws IOException {
      super(in);
      this.handed = handed;
      this.loader = loader;
      enableResolveObject(true);
    }

    @Override
    protected Object resolveObject(Object object) {
      return object instanceof Handed part ? handed[part.index()] : object;
    }

    @Override
    protected Class<?> resolveClass(ObjectStreamClass type)
        throws IOException, ClassNotFoundException {
      try {
        return Class.forName(type.getName(), false, loader);
      } catch (ClassNotFoundException primitiveOrBobbins) {
        return super.resolveClass(type);
      }
    }
  }
}
