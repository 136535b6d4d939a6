package dev.bobbin.job.internal.driver;

import static dev.bobbin.protocol.testing.Fixtures.fileNamesUnder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.executor.internal.task.OutputParts;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.testing.Ids;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two attempts of one application, of which the first may still be running. */
class CommittedOutputTest {
  private final Configuration conf = new Configuration();
  @TempDir java.nio.file.Path staging;
  @TempDir java.nio.file.Path out;

  @Test
  void anAttemptThatWasReplacedCannotCommitOrDisturbItsSuccessor() throws IOException {
    CommittedOutput first = written(1, ledger(1));
    AttemptLedger ledger = ledger(2);
    assertThat(ledger.takeOver()).isEmpty();
    CommittedOutput second = written(2, ledger);

    assertThatThrownBy(first::commit).hasMessageContaining("later attempt");
    assertThatThrownBy(() -> first.open(1)).hasMessageContaining("later attempt");
    first.close();
    second.commit();

    assertHoldsOutputOf(2);
  }

  @Test
  void aCommitThatHasBegunIsFinishedByTheNextAttemptAndMayBeFinishedTwice() throws IOException {
    Files.writeString(out.resolve("old"), "to be overwritten");
    AttemptLedger first = ledger(1);
    written(1, first);
    first.beginCommit();

    for (int attempt = 2; attempt <= 3; attempt++) {
      AttemptLedger later = ledger(attempt);
      assertThat(later.takeOver()).hasValue(1);
      output(1, later).finishCommit();
      assertHoldsOutputOf(1);
    }
  }

  @Test
  void aCommitThatFailedKeepsItsPartsForTheNextAttempt() throws IOException {
    conf.setClass("fs.file.impl", FailsToPublish.class, FileSystem.class);
    conf.setBoolean("fs.file.impl.disable.cache", true);
    try (CommittedOutput first = written(1, ledger(1))) {
      assertThatThrownBy(first::commit).hasMessageContaining("Failed to rename");
    }
    conf.unset("fs.file.impl");
    output(1, ledger(2)).finishCommit();
    assertHoldsOutputOf(1);
  }

  @Test
  void aCommitWhosePartsAreGoneFails() throws IOException {
    AttemptLedger first = ledger(1);
    written(1, first);
    first.beginCommit();
    CommittedOutput.deleteAttempts(conf, new Path(out.toUri()));
    assertThatThrownBy(output(1, ledger(2))::finishCommit)
        .isInstanceOf(FileNotFoundException.class);
    assertThat(out).isEmptyDirectory();
  }

  /** Refuses to move a part into the output folder. */
  static final class FailsToPublish extends RawLocalFileSystem {
    @Override
    public boolean rename(Path from, Path to) throws IOException {
      return (!to.getName().startsWith("part-") || to.toString().contains("_temporary"))
          && super.rename(from, to);
    }
  }

  @Test
  void theNextAttemptLearnsWhereTheEarlierOneStoredBlocks() throws IOException {
    Address node = new Address("node-1.example", 7347);
    ledger(1).addNode(node);
    assertThat(ledger(2).nodes()).containsExactly(node);
  }

  private void assertHoldsOutputOf(int attempt) {
    assertThat(fileNamesUnder(out)).containsExactlyInAnyOrder("_SUCCESS", "part-00000");
    assertThat(out.resolve("part-00000")).hasContent("attempt " + attempt);
  }

  private CommittedOutput written(int attempt, AttemptLedger ledger) throws IOException {
    CommittedOutput output = output(attempt, ledger);
    OutputParts parts = output.open(1);
    java.nio.file.Path part = java.nio.file.Path.of(parts.file(0, 0).toUri());
    Files.createDirectories(part.getParent());
    Files.writeString(part, "attempt " + attempt);
    output.accept(parts, number -> 0);
    return output;
  }

  private CommittedOutput output(int attempt, AttemptLedger ledger) throws IOException {
    return new CommittedOutput(
        conf,
        new Path(out.toUri()),
        true,
        ApplicationAttemptId.newInstance(Ids.application(1), attempt),
        ledger);
  }

  private AttemptLedger ledger(int attempt) throws IOException {
    return new AttemptLedger(conf, new Path(staging.toUri()), attempt);
  }
}
