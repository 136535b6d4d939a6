package dev.bobbin.codec;

import java.io.Externalizable;
import java.io.Serializable;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.RecordComponent;
import java.util.AbstractList;
import java.util.AbstractMap;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** Answers, by reflection, where a class keeps its state and how that can be copied. */
final class ClassShape {
  private static final Set<String> HOOKS =
      Set.of("writeObject", "readObject", "writeReplace", "readResolve");

  /** Base classes whose fields are ignored: they hold only a change count and cached views. */
  private static final Set<Class<?>> STATELESS_BASES =
      Set.of(AbstractList.class, AbstractMap.class);

  private ClassShape() {}

  /** Returns whether a class is the JDK's. Classes on the class path are in no named module. */
  static boolean isJdk(Class<?> type) {
    return type.getModule().isNamed();
  }

  static boolean isAny(Class<?> type, Class<?>... kinds) {
    return Stream.of(kinds).anyMatch(kind -> kind.isAssignableFrom(type));
  }

  /** Returns the class and its superclasses. */
  static Stream<Class<?>> hierarchy(Class<?> type) {
    return Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass);
  }

  /** Returns the non-transient fields, in an order that is the same in every JVM. */
  static List<Field> fields(Class<?> type) {
    if (type.isRecord()) {
      List<String> order =
          Stream.of(type.getRecordComponents()).map(RecordComponent::getName).toList();
      return declared(type)
          .sorted(Comparator.comparingInt(field -> order.indexOf(field.getName())))
          .toList();
    }
    return hierarchy(type).flatMap(ClassShape::declared).filter(f -> !isTransient(f)).toList();
  }

  static boolean hasTransientFields(Class<?> type) {
    return hierarchy(type).flatMap(ClassShape::declared).anyMatch(ClassShape::isTransient);
  }

  /** Returns whether the class makes Java serialization do anything but copy its fields. */
  static boolean hasSerializationHooks(Class<?> type) {
    return isAny(type, Externalizable.class)
        || (isAny(type, Serializable.class)
            && (HOOKS.stream().anyMatch(hook -> hasMethod(type, hook))
                || hierarchy(type)
                    .flatMap(owner -> Stream.of(owner.getDeclaredFields()))
                    .anyMatch(field -> field.getName().equals("serialPersistentFields"))));
  }

  static boolean hasMethod(Class<?> type, String name) {
    return hierarchy(type)
        .flatMap(owner -> Stream.of(owner.getDeclaredMethods()))
        .anyMatch(method -> method.getName().equals(name));
  }

  /** Returns whether the class is neither the JDK's nor a lambda, and inherits no JDK field. */
  static boolean ownsItsState(Class<?> type) {
    return !isJdk(type)
        && !type.isHidden()
        && hierarchy(type)
            .filter(ClassShape::isJdk)
            .flatMap(ClassShape::declared)
            .findAny()
            .isEmpty();
  }

  /** Returns whether copying the non-transient fields copies the whole object. */
  static boolean isPlain(Class<?> type) {
    if (hasSerializationHooks(type)) {
      return false;
    }
    if (isSerializableWhole(type)) {
      return ownsItsState(type);
    }
    if (type.isHidden() || (isJdk(type) && !Modifier.isPublic(type.getModifiers()))) {
      return false;
    }
    // A collection's transient fields may be its elements, and nothing here would restore them.
    boolean container = isAny(type, Collection.class, Map.class);
    return hierarchy(type)
        .flatMap(ClassShape::declared)
        .allMatch(
            field ->
                isTransient(field)
                    ? !container && !isJdk(field.getDeclaringClass())
                    : field.trySetAccessible());
  }

  /**
   * Returns whether Java serialization keeps all of an object. It skips the fields of a superclass
   * that is not serializable, unless the class writes them itself.
   */
  static boolean isSerializableWhole(Class<?> type) {
    return isAny(type, Serializable.class)
        && (isJdk(type)
            || Stream.of("writeObject", "writeReplace", "writeExternal")
                .anyMatch(hook -> hasMethod(type, hook))
            || fields(type).stream()
                .allMatch(field -> isAny(field.getDeclaringClass(), Serializable.class)));
  }

  private static Stream<Field> declared(Class<?> type) {
    return Stream.of(type.getDeclaredFields())
        .filter(
            field -> !Modifier.isStatic(field.getModifiers()) && !STATELESS_BASES.contains(type))
        .sorted(Comparator.comparing(Field::getName));
  }

  private static boolean isTransient(Field field) {
    return Modifier.isTransient(field.getModifiers());
  }
}
