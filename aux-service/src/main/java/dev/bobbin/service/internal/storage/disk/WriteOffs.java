package dev.bobbin.service.internal.storage.disk;

import java.nio.file.Path;

/** Remembers, through a restart, which local directories must be emptied before further use. */
public interface WriteOffs {
  boolean isWrittenOff(Path localDir);

  /** Returns once the change would survive a crash. */
  void setWrittenOff(Path localDir, boolean writtenOff);
}
