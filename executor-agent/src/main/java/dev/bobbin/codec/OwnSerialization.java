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
 * Writes an object with Java serialization, as one part of a value that Kryo writes.
 *
 * <p>Two kinds of object are delegated back to Kryo and replaced by an index in Java's stream:
 * those that Java cannot write, such as a plain record in a subclass of {@code ArrayList}, and
 * those that Kryo has already written. The objects that stay inline are then added to Kryo's
 * references, so sharing is preserved.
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

  /** Stands for a delegated object. Stored blocks hold its class and field names. */
  private record Handed(int index) implements Serializable {}

  OwnSerialization(References references) {
    this.references = references;
  }

  @Override
  public void write(Kryo kryo, Output output, Object object) {
    references.beginParts();
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    List<Object> inline;
    boolean again;
    do {
      bytes.reset();
      List<Object> delegated;
      try (Writer writer = new Writer(bytes, object)) {
        writer.writeObject(object);
        inline = List.copyOf(writer.inline);
        writer.writeObject(inline.toArray());
        delegated = writer.delegated;
      } catch (IOException e) {
        RefusedClassException refusal =
            RefusedClassException.asValue(object.getClass(), "its serialization failed with " + e);
        refusal.initCause(e);
        throw refusal;
      }
      output.writeVarInt(delegated.size(), true);
      delegated.forEach(part -> kryo.writeClassAndObject(output, part));
      // If Kryo reached an inline object through those, start over and delegate that one too.
      again = inline.stream().anyMatch(references::isWritten);
      output.writeBoolean(again);
    } while (again);

    try {
      bytes.writeTo(output);
    } catch (IOException e) {
      throw new KryoException(e);
    }
    inline.forEach(references::addWrittenObject);
    references.endParts();
  }

  @Override
  public Object read(Kryo kryo, Input input, Class<?> type) {
    Object[] delegated;
    do {
      delegated = new Object[input.readVarInt(true)];
      Arrays.setAll(delegated, unused -> kryo.readClassAndObject(input));
    } while (input.readBoolean());
    try {
      // The reader stops after its objects. It is left open, since closing it closes the input.
      Reader reader = new Reader(input, delegated, kryo.getClassLoader());
      Object object = reader.readObject();
      for (Object inline : (Object[]) reader.readObject()) {
        references.setReadObject(references.nextReadId(Object.class), inline);
      }
      return object;
    } catch (IOException | ClassNotFoundException e) {
      throw new KryoException("Java's serialization could not read a value back: " + e, e);
    }
  }

  private final class Writer extends ObjectOutputStream {
    private final Object root;
    private final List<Object> delegated = new ArrayList<>();
    private final List<Object> inline = new ArrayList<>();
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
        delegated.add(object);
        return new Handed(delegated.size() - 1);
      }
      // An object written with writeUnshared is passed here more than once.
      if (seen.add(object)) {
        inline.add(object);
      }
      return object;
    }
  }

  private static final class Reader extends ObjectInputStream {
    private final Object[] delegated;
    private final ClassLoader loader;

    Reader(InputStream in, Object[] delegated, ClassLoader loader) throws IOException {
      super(in);
      this.delegated = delegated;
      this.loader = loader;
      enableResolveObject(true);
    }

    @Override
    protected Object resolveObject(Object object) {
      return object instanceof Handed part ? delegated[part.index()] : object;
    }

    @Override
    protected Class<?> resolveClass(ObjectStreamClass type)
        throws IOException, ClassNotFoundException {
      try {
        return Class.forName(type.getName(), false, loader);
      } catch (ClassNotFoundException primitiveOrBobbinClass) {
        return super.resolveClass(type);
      }
    }
  }
}
