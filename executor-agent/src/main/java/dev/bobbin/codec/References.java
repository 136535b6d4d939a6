package dev.bobbin.codec;

import com.esotericsoftware.kryo.util.IntArray;
import com.esotericsoftware.kryo.util.MapReferenceResolver;
import java.util.Arrays;

/** The objects of one value, so that one that occurs twice is written once. */
@SuppressWarnings("rawtypes") // Kryo's signatures.
final class References extends MapReferenceResolver {
  /** The ascending ids of objects that a reader makes only after the parts now being written. */
  private final IntArray unmade = new IntArray();

  private int followed;

  void beginParts() {
    unmade.add(writtenObjects.size - 1);
  }

  void endParts() {
    unmade.pop();
  }

  boolean isWritten(Object object) {
    return writtenObjects.containsKey(object);
  }

  /** Counts the references that were read to anything that may be part of a cycle. */
  int followed() {
    return followed;
  }

  @Override
  public int getWrittenId(Object object) {
    int id = super.getWrittenId(object);
    // Kryo would read this reference as null.
    if (id >= 0 && Arrays.binarySearch(unmade.items, 0, unmade.size, id) >= 0) {
      throw RefusedClassException.asValue(
          object.getClass(), "one of its parts refers back to it, and it is made from its parts");
    }
    return id;
  }

  @Override
  public Object getReadObject(Class type, int id) {
    if (type != String.class) {
      followed++;
    }
    return super.getReadObject(type, id);
  }
}
