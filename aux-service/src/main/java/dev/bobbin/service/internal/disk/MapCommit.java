package dev.bobbin.service.internal.disk;

import dev.bobbin.block.BlockId;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Makes a map output of its spills. Closing it deletes the files that it has not published. */
final class MapCommit implements AutoCloseable {
  private final DiskStore store;
  private final DiskBlockManager files;
  private final BlockId.ShuffleData output;
  private final List<Path> spills;
  private final SpillJoiner joiner;
  private final List<Path> unfinished = new ArrayList<>();

  MapCommit(DiskStore store, BlockId.ShuffleData output, int partitions, List<Path> spills)
      throws IOException {
    this.store = store;
    this.output = output;
    this.spills = spills;
    files = store.files();
    joiner = new SpillJoiner(spills, partitions);
  }

  /** Returns the length of the copy that the store holds afterwards. */
  long run(String container) throws IOException {
    store.checkSize(output, joiner.length());
    if (spills.size() == 1 && files.canGrow(spills.get(0), 0)) {
      // A lone spill is renamed as it is: a data file may have bytes after its contents.
      return publish(spills.get(0), BlockHeader.read(spills.get(0)), container);
    }
    Path data = store.createUnfinished(output, joiner.length());
    unfinished.add(data);
    BlockHeader header;
    try (GrowingFile file = files.openForWriting(data)) {
      header = store.copying(output, joiner.length(), () -> joiner.writeData(file));
    }
    return publish(data, header, container);
  }

  private long publish(Path data, BlockHeader header, String container) throws IOException {
    Path index = store.createBeside(data);
    unfinished.add(index);
    try (GrowingFile file = files.openForWriting(index)) {
      joiner.writeIndex(file, header);
    }
    return store.publish(
        output,
        container,
        header.length(),
        () -> {
          store.unlink(DiskStore.indexOf(output));
          files.publish(index, DiskStore.indexOf(output));
          files.publish(data, output);
        });
  }

  @Override
  public void close() {
    unfinished.forEach(files::deleteTemporary);
  }
}
