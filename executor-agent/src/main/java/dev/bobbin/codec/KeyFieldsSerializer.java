package dev.bobbin.codec;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.KryoException;
import com.esotericsoftware.kryo.io.Output;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.util.AbstractMap;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Serializes a user's class as a key, and refuses it if its {@code equals} is found to disagree
 * with its fields. The check is a heuristic: it calls {@code equals} on copies of a key that differ
 * in one field. Each field is checked once, so later keys cost nothing.
 */
final class KeyFieldsSerializer extends FieldsSerializer {
  private final KeyKryo kryo;
  private final boolean hasTransientFields;
  private final boolean hasOwnEquals;
  private final BitSet unchecked = new BitSet();

  /** Fields where equals treats -0.0 as 0.0. A key is refused only if it has -0.0 there. */
  private final BitSet ignoresZeroSign = new BitSet();

  private boolean classChecked;

  KeyFieldsSerializer(KeyKryo kryo, Class<?> type) {
    super(kryo, type);
    this.kryo = kryo;
    hasTransientFields = ClassShape.hasTransientFields(type);
    hasOwnEquals = hasOwnEquals(type);
    unchecked.set(0, fields.size());
  }

  static boolean hasOwnEquals(Class<?> type) {
    try {
      Method equals = type.getMethod("equals", Object.class);
      // The equals that the compiler generates for a record is final.
      return equals.getDeclaringClass() != Object.class
          && !(type.isRecord() && Modifier.isFinal(equals.getModifiers()));
    } catch (NoSuchMethodException e) {
      throw new KryoException(e);
    }
  }

  @Override
  public void write(Kryo unused, Output output, Object key) {
    kryo.requireShallow(type);
    // Write first, so that a cycle is refused before equals can recurse into it.
    super.write(kryo, output, key);
    if (!hasOwnEquals) {
      return;
    }
    if ((hasTransientFields || !classChecked) && !key.equals(make(valuesOf(key)))) {
      throw RefusedClassException.asKey(
          type, "it does not equal a copy of its fields that are not transient");
    }
    if (!classChecked) {
      checkOtherClasses(key);
      classChecked = true;
    }
    for (int i = unchecked.nextSetBit(0); i >= 0; i = unchecked.nextSetBit(i + 1)) {
      checkField(key, i);
    }
    for (int i = ignoresZeroSign.nextSetBit(0); i >= 0; i = ignoresZeroSign.nextSetBit(i + 1)) {
      if (get(fields.get(i), key) instanceof Number number
          && Double.compare(number.doubleValue(), -0.0) == 0) {
        throw RefusedClassException.asKey(
            type,
            "its equals takes -0.0 in '%s' for 0.0. Add 0.0 to the number before you store it"
                .formatted(fields.get(i).getName()));
      }
    }
  }

  private void checkOtherClasses(Object key) {
    if (key instanceof Map.Entry<?, ?> entry && key.equals(new AbstractMap.SimpleEntry<>(entry))) {
      throw RefusedClassException.asKey(type, "it equals entries of other classes. Use a Pair");
    }
    for (Class<?> parent : ClassShape.hierarchy(type).skip(1).toList()) {
      if (!ClassShape.isJdk(parent) && !Modifier.isAbstract(parent.getModifiers())) {
        FieldsSerializer inherited = new FieldsSerializer(kryo, parent);
        if (key.equals(inherited.make(inherited.valuesOf(key)))) {
          throw RefusedClassException.asKey(
              type, "it equals a " + parent.getName() + ", whose bytes would differ");
        }
      }
    }
  }

  private void checkField(Object key, int index) {
    Object value = get(fields.get(index), key);
    if (value == null) {
      return;
    }
    Object[] values = valuesOf(key);
    for (Object other : variants(value)) {
      if (areEqual(values, index, value, other)) {
        throw RefusedClassException.asKey(
            type,
            "keys that differ in '%s' can be equal. Compare that field exactly, or make it transient"
                .formatted(fields.get(index).getName()));
      }
    }
    if (value instanceof String && areEqual(values, index, value + "a", value + "A")) {
      throw RefusedClassException.asKey(
          type,
          "its equals ignores the case of '%s'. Store it in one case, and compare it exactly"
              .formatted(fields.get(index).getName()));
    }
    if ((value instanceof Double && areEqual(values, index, 0.0, -0.0))
        || (value instanceof Float && areEqual(values, index, 0.0f, -0.0f))) {
      ignoresZeroSign.set(index);
    }
    for (int other = index + 1; other < values.length; other++) {
      if (fields.get(other).getType() == fields.get(index).getType()) {
        checkSwap(values, index, other);
      }
    }
    unchecked.clear(index);
  }

  /** Refuses a class whose equals ignores a swap of two fields, as an undirected edge's does. */
  private void checkSwap(Object[] values, int first, int second) {
    Object one = values[first];
    Object other = one.equals(values[second]) ? variants(one).get(0) : values[second];
    Object[] straight = with(values, second, other);
    if (areEqual(straight, with(with(values, first, other), second, one), first)) {
      throw RefusedClassException.asKey(
          type,
          "its equals allows '%s' and '%s' to be swapped. Store the smaller one first, and compare them exactly"
              .formatted(fields.get(first).getName(), fields.get(second).getName()));
    }
  }

  private static Object[] with(Object[] values, int index, Object value) {
    Object[] changed = values.clone();
    changed[index] = value;
    return changed;
  }

  /** Returns whether two keys that differ only in the field at {@code index} are equal. */
  private boolean areEqual(Object[] values, int index, Object first, Object second) {
    return areEqual(with(values, index, first), with(values, index, second), index);
  }

  private boolean areEqual(Object[] first, Object[] second, int index) {
    try {
      Object one = make(first);
      Object other = make(second);
      Field field = fields.get(index);
      // A record's constructor may have undone the difference.
      return !Objects.equals(get(field, one), get(field, other)) && one.equals(other);
    } catch (RuntimeException rejected) {
      // The constructor refused the value, or equals read the field and failed on null.
      return false;
    }
  }

  /** Returns values that are close to this one but encode differently. */
  private static List<?> variants(Object value) {
    if (value instanceof Boolean flag) {
      return List.of(!flag);
    } else if (value instanceof Byte number) {
      return List.of((byte) (number ^ 1));
    } else if (value instanceof Short number) {
      return List.of((short) (number ^ 1));
    } else if (value instanceof Character letter) {
      return List.of((char) (letter ^ 1));
    } else if (value instanceof Integer number) {
      return List.of(number ^ 1);
    } else if (value instanceof Long number) {
      return List.of(number ^ 1);
    } else if (value instanceof Float number) {
      return List.of(Math.nextUp(number));
    } else if (value instanceof Double number) {
      return List.of(Math.nextUp(number));
    } else if (value instanceof String text) {
      return List.of(text + " ");
    } else if (value instanceof BigDecimal number) {
      return List.of(number.setScale(number.scale() + 1));
    }
    return Collections.singletonList(null);
  }
}
