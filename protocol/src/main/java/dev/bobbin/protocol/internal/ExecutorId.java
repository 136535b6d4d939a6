package dev.bobbin.protocol.internal;

/** Identifies a container that has a BlockManager. The driver's has an id too. */
public record ExecutorId(String container) {
  @Override
  public String toString() {
    return container;
  }
}
