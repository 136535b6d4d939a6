package dev.bobbin.service.internal.output;

import dev.bobbin.block.BlockId;
import dev.bobbin.protocol.internal.FailureKind;
import dev.bobbin.protocol.internal.StatusException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes one batch from the catalog to a file that serves it. A failure leaves it unmerged. */
record Merge(MergeCatalog catalog, MergedStore target, MergedOutput batch) {
  private static final Logger LOG = LoggerFactory.getLogger(Merge.class);

  /**
   * Writes the file, and ends the batch in the catalog.
   *
   * @param nameOf gives a member's id in the source
   * @param onMerged is called for each member once the file serves
   */
  <K> void run(
      MapOutputSource<K> source,
      Function<BlockId.ShuffleData, K> nameOf,
      IntConsumer throttle,
      Consumer<BlockId.ShuffleData> onMerged) {
    List<BlockId.ShuffleData> members =
        IntStream.range(0, batch.size()).mapToObj(batch::member).toList();
    IntConsumer afterWrite =
        bytes -> {
          throttle.accept(bytes);
          if (!catalog.isWanted(batch)) {
            throw StatusException.cancelled("The shuffle was removed");
          }
        };
    try {
      boolean written = false;
      boolean serves;
      try (MergeWriter<K> writer =
          new MergeWriter<>(
              source, members.stream().map(nameOf).toList(), target, batch, afterWrite)) {
        writer.run();
        written = true;
      } finally {
        serves = catalog.finish(batch, written);
      }
      if (serves) {
        members.forEach(onMerged);
      } else {
        target.delete(batch.id);
      }
    } catch (IOException | UncheckedIOException | StatusException e) {
      FailureKind kind = FailureKind.of(e);
      if (kind == FailureKind.UNREADABLE || kind == FailureKind.DAMAGED) {
        String outputs = batch.size() + " outputs of shuffle " + batch.id.shuffle();
        LOG.warn("{}: leaving {} unmerged: {}", target.application(), outputs, e.toString());
      }
    }
  }
}
