package dev.bobbin.codec;

/** Reports a class that {@code kryo()} cannot encode, with the reason and a way out. */
final class RefusedClassException extends IllegalArgumentException {
  private RefusedClassException(String message) {
    super(message);
  }

  static RefusedClassException asValue(Class<?> type, String reason) {
    return new RefusedClassException(
        "kryo() cannot keep a %s whole: %s. Copy what you need of it into a record, or use Codecs.converted or a Codec of your own."
            .formatted(type.getTypeName(), reason));
  }

  static RefusedClassException asKey(Class<?> type, String reason) {
    return new RefusedClassException(
        "A key cannot hold a %s: %s. Codecs.converted can turn a key into just what identifies it."
            .formatted(type.getTypeName(), reason));
  }
}
