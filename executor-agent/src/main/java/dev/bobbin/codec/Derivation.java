package dev.bobbin.codec;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.bobbin.executor.internal.io.Digester;
import java.lang.reflect.Field;
import java.lang.reflect.InaccessibleObjectException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Derives the codec of a record from the types of its components, for one use. */
final class Derivation {
  /** Only a generic record that wraps its own argument again and again nests deeper. */
  private static final int MAX_DEPTH = 64;

  enum Use {
    VALUE,
    /** The bytes sort as the components do, in order. */
    KEY,
    /** Every part is marked, and floating-point numbers are passed on one by one. */
    DIGEST
  }

  /**
   * Stands for a record's codec while that is being derived, for records that hold their own kind.
   */
  private static final class Forward implements Codec<Object> {
    private static final long serialVersionUID = 1;
    @Nullable Codec<Object> target;

    @Override
    public void encode(Object value, Encoder out) {
      Codec<Object> codec = requireNonNull(target);
      if (out instanceof Digester digest) {
        // This stops at cycles and at great depth, which a cache of objects may hold.
        digest.addObject(value, (object, same) -> codec.encode(object, out));
      } else {
        codec.encode(value, out);
      }
    }

    @Override
    public Object decode(Decoder in) {
      return requireNonNull(target).decode(in);
    }
  }

  private final Use use;
  private final Map<DeclaredType, Forward> records = new HashMap<>();

  /** The record, and the names of the components that lead to the current one. */
  private final Deque<String> path = new ArrayDeque<>();

  Derivation(Use use) {
    this.use = use;
  }

  Codec<Object> of(Class<?> type) {
    if (!type.isRecord()) {
      throw new IllegalArgumentException(type.getName() + " is not a record");
    }
    path.add(type.getSimpleName());
    return ofRecord(DeclaredType.of(type));
  }

  private Codec<Object> ofRecord(DeclaredType type) {
    Forward known = records.get(type);
    if (known != null) {
      return requireNonNullElse(known.target, known);
    } else if (path.size() > MAX_DEPTH) {
      throw refusal(type, "it is nested without end");
    }
    Forward forward = new Forward();
    records.put(type, forward);
    List<Field> fields = ClassShape.fields(type.raw());
    List<Codec<Object>> parts = new ArrayList<>();
    for (Field field : fields) {
      path.add(field.getName());
      Codec<Object> codec = ofComponent(type.resolve(field.getGenericType()));
      parts.add(use == Use.DIGEST ? ComponentCodecs.part(parts.size() + 1, codec) : codec);
      path.removeLast();
    }
    try {
      forward.target = RecordHandles.of(type.raw(), fields, parts);
    } catch (ReflectiveOperationException | InaccessibleObjectException e) {
      throw refusal(type, "its module does not open it");
    }
    return forward.target;
  }

  @SuppressWarnings("unchecked") // It is only given values of that type.
  private Codec<Object> ofComponent(DeclaredType type) {
    Codec<Object> codec = (Codec<Object>) ofNonNull(type);
    return type.raw().isPrimitive() ? codec : ComponentCodecs.nullable(codec);
  }

  private Codec<?> ofNonNull(DeclaredType type) {
    Class<?> raw = type.raw();
    Codec<?> scalar = ScalarCodecs.of(raw);
    if (scalar != null) {
      return use == Use.KEY ? scalar.forKeys() : scalar;
    } else if (raw.isRecord()) {
      return ofRecord(type);
    } else if (raw != List.class && !raw.isArray()) {
      throw refusal(type, whyUnsupported(raw));
    }
    Codec<?> bulk = use == Use.VALUE ? ComponentCodecs.inBulk(raw) : null;
    if (bulk != null) {
      return bulk;
    }
    Codec<Object> element = ofComponent(type.argument(0));
    Codec<List<Object>> list =
        use == Use.KEY || (use == Use.DIGEST && raw.isArray())
            ? ComponentCodecs.orderedList(element)
            : Codecs.list(element);
    return raw.isArray() ? ComponentCodecs.array(raw.getComponentType(), list) : list;
  }

  private static String whyUnsupported(Class<?> type) {
    if (List.class.isAssignableFrom(type)) {
      return "a list has to be declared as List";
    } else if (type == Object.class) {
      return "an Object or an unbound type parameter could be anything, so declare an exact type";
    }
    return "that is no primitive, string, enum, array, List, record, big number, UUID or value of java.time";
  }

  private IllegalArgumentException refusal(DeclaredType type, String reason) {
    return new IllegalArgumentException(
        "Codecs.record cannot store the %s in %s: %s. Change the component, or store the whole record with Codecs.converted, Codecs.kryo or a Codec of your own."
            .formatted(type.raw().getTypeName(), String.join(".", path), reason));
  }
}
