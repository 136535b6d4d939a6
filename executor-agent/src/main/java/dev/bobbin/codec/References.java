package dev.bobbin.codec;

import com.esotericsoftware.kryo.util.IntArray;
import com.esotericsoftware.kryo.util.MapReferenceResolver;
import java.util.Arrays;

/** Tracks the objects of one value, so that an object that occurs twice is written once. */
@SuppressWarnings("rawtypes") // Kryo's signatures.
final class References extends MapReferenceResolver {
  /** The ids, ascending, of objects that a reader can construct only after reading their parts. */
  private final IntArray underConstruction = new IntArray();

  private int resolvedCount;

  void beginParts() {
    underConstruction.add(writtenObjects.size - 1);
  }

  void endParts() {
    underConstruction.pop();
  }

  boolean isWritten(Object object) {
    return writtenObjects.containsKey(object);
  }

  /** Returns how many references were resolved to objects that may be part of a cycle. */
  int resolvedCount() {
    return resolvedCount;
  }

  @Override
  public int getWrittenId(Object object) {
    int id = super.getWrittenId(object);
    // Kryo would read this reference as null.
    if (id >= 0
        && Arrays.binarySearch(underConstruction.items, 0, underConstruction.size, id) >= 0) {
      throw RefusedClassException.asValue(
          object.getClass(), "one of its parts refers back to it, and it is made from its parts");
    }
    return id;
  }

  @Override
  public Object getReadObject(Class type, int id) {
    if (type != String.class) {
      resolvedCount++;
    }
    return super.getReadObject(type, id);
  }
}
