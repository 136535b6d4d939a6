package dev.bobbin.storage;

import java.io.Serializable;

/**
 * Stands for data that a stage can read: a shuffle, a cache, a broadcast or text. Bobbin implements
 * it.
 */
public interface Handle extends Serializable {

  /** Returns the number that names this data's blocks. */
  int id();
}
