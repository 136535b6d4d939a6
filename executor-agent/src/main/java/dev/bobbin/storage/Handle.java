package dev.bobbin.storage;

import java.io.Serializable;

/** Identifies a shuffle, cache, broadcast or text that a stage can read. Bobbin implements it. */
public interface Handle extends Serializable {

  /** Returns the number that names this data's blocks. */
  int id();
}
