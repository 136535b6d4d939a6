package dev.bobbin.task;

import dev.bobbin.storage.Handle;

/** Text files, divided into splits of one task each. Bobbin implements it. */
public interface TextInput extends Handle {

  /** Returns the number of splits, which is zero if there are no files. */
  int partitions();
}
