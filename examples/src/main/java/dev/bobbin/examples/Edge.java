package dev.bobbin.examples;

/** A link from one vertex to another. */
record Edge(String source, String target) {
  Edge reversed() {
    return new Edge(/* source= */ target, /* target= */ source);
  }

  boolean touches(String vertex) {
    return source.equals(vertex) || target.equals(vertex);
  }
}
