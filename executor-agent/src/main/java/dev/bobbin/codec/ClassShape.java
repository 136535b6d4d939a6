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

/** What reflection says about where a class keeps its state. */
final class ClassShape {
  private static final Set<String> HOOKS =
      Set.of("writeObject", "readObject", "writeReplace", "readResolve");

  /** Their fields are only a count of changes and cached views. */
  private static final Set<Class<?>> SKELETONS = Set.of(AbstractList.class, AbstractMap.class);

  private ClassShape() {}

  /** A job's own classes, and its libraries', are on the class path and so in no named module. */
  static boolean isJdk(Class<?> type) {
    return type.getModule().isNamed();
  }

  static boolean isAny(Class<?> type, Class<?>... kinds) {
    return Stream.of(kinds).anyMatch(kind -> kind.isAssignableFrom(type));
  }

  /** The class and its superclasses. */
  static Stream<Class<?>> lineage(Class<?> type) {
    return Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass);
  }

  /** The fields that are not transient, in an order that is the same in every JVM. */
  static List<Field> fields(Class<?> type) {
    if (type.isRecord()) {
      List<String> order =
          Stream.of(type.getRecordComponents()).map(RecordComponent::getName).toList();
      return declared(type)
          .sorted(Comparator.comparingInt(field -> order.indexOf(field.getName())))
          .toList();
    }
    return lineage(type).flatMap(ClassShape::declared).filter(f -> !isTransient(f)).toList();
  }

  static boolean hasTransientFields(Class<?> type) {
    return lineage(type).flatMap(ClassShape::declared).anyMatch(ClassShape::isTransient);
  }

  /** Whether the class tells Java's serialization to do anything but copy its fields. */
  static boolean hasSerializationHooks(Class<?> type) {
    return isAny(type, Externalizable.class)
        || (isAny(type, Serializable.class)
            && (HOOKS.stream().anyMatch(hook -> hasMethod(type, hook))
                || lineage(type)
                    .flatMap(owner -> Stream.of(owner.getDeclaredFields()))
                    .anyMatch(field -> field.getName().equals("serialPersistentFields"))));
  }

  static boolean hasMethod(Class<?> type, String name) {
    return lineage(type)
        .flatMap(owner -> Stream.of(owner.getDeclaredMethods()))
        .anyMatch(method -> method.getName().equals(name));
  }

  /** Whether the class is not the JDK's, and inherits no state from a class that is. */
  static boolean ownsItsState(Class<?> type) {
    return !isJdk(type)
        && !type.isHidden()
        && lineage(type)
            .filter(ClassShape::isJdk)
            .flatMap(ClassShape::declared)
            .findAny()
            .isEmpty();
  }

  /** Whether a copy of the fields that are not transient is a copy of the object. */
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
    return lineage(type)
        .flatMap(ClassShape::declared)
        .allMatch(
            field ->
                isTransient(field)
                    ? !container && !isJdk(field.getDeclaringClass())
                    : field.trySetAccessible());
  }

  /**
   * Whether Java's serialization keeps all of an object. It skips the fields of a superclass that
   * is not serializable, unless the class writes them itself.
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
        .filter(field -> !Modifier.isStatic(field.getModifiers()) && !SKELETONS.contains(type))
        .sorted(Comparator.comparing(Field::getName));
  }

  private static boolean isTransient(Field field) {
    return Modifier.isTransient(field.getModifiers());
  }
}
