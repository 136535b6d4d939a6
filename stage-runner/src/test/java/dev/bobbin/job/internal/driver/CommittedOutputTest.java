package dev.bobbin.job.internal.driver;

import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bobbin.job.internal.executor.FileSystems;
import dev.bobbin.job.internal.executor.OutputParts;
import dev.bobbin.protocol.internal.Address;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.testing.Ids;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A driver is stopped before each of its file operations in turn, in each way. Afterwards the old
 * output or a new one is whole, and a commit that returned has left its own.
 */
class CommittedOutputTest {
  private static final Map<String, String> OLD =
      Map.of("_SUCCESS", "", "part-00000", "old", "part-00007", "old", "notes 10:30/a", "old");

  private final Configuration conf = new Configuration();
  @TempDir java.nio.file.Path folder;
  private java.nio.file.Path out;
  private java.nio.file.Path staging;
  private boolean overwrite;

  /** Ends a driver, with no chance to clean up. */
  private static final class Killed extends Error {}

  /** Says what happens around one file operation, by its number. */
  private interface Fault {
    void around(int number, Io.Action operation) throws IOException;
  }

  private interface Scenario {
    /** Runs a driver whose fault comes at this operation, and checks the outcome. */
    void stopAt(int operation) throws IOException;
  }

  private boolean reached;
  private Duration paused = Duration.ZERO;

  /** Without its native library, Hadoop starts a process to set each file's mode. */
  static final class WithoutModes extends RawLocalFileSystem {
    @Override
    public void setPermission(Path path, FsPermission permission) {}
  }

  CommittedOutputTest() {
    conf.setClass("fs.file.impl", WithoutModes.class, FileSystem.class);
    conf.setBoolean("fs.file.impl.disable.cache", true);
  }

  @ParameterizedTest
  @CsvSource({"true, true", "true, false", "false, true", "false, false"})
  void oneErrorLeavesTheOldOutputOrIsOvercome(boolean overwrite, boolean tookEffect)
      throws IOException {
    atEachOperation(
        overwrite,
        stop -> {
          boolean succeeded =
              drive(
                  1,
                  1,
                  at(
                      stop,
                      operation -> {
                        if (tookEffect) {
                          operation.run();
                        }
                        throw new IOException("The disk has a bad moment");
                      }));
          assertThat(visible()).isEqualTo(succeeded ? outputOf(1, 1) : before());
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void afterAKillTheNextAttemptCommitsOnce(boolean overwrite) throws IOException {
    Set<Map<String, String>> outcomes = new HashSet<>();
    atEachOperation(
        overwrite,
        stop -> {
          drive(
              1,
              1,
              from(
                  stop,
                  () -> {
                    throw new Killed();
                  }));
          boolean wasWhole = visible().equals(outputOf(1, 1));
          assertThat(drive(1, 2, NO_FAULT)).isTrue();
          assertThat(all()).isIn(outputOf(1, 1), outputOf(1, wasWhole ? 1 : 2));
          outcomes.add(all());
        });
    assertThat(outcomes).hasSize(2);
  }

  @ParameterizedTest
  @CsvSource({"true, true", "true, false", "false, true", "false, false"})
  void afterASignalOrPersistentErrorsTheCommandLeavesOneOutputWhole(
      boolean overwrite, boolean killed) throws IOException {
    atEachOperation(
        overwrite,
        stop -> {
          boolean succeeded =
              drive(
                  1,
                  1,
                  from(
                      stop,
                      () -> {
                        if (killed) {
                          throw new Killed();
                        }
                        throw new IOException("The NameNode is away");
                      }));
          boolean finished = settleAsCommand();
          assertThat(all()).isIn(before(), outputOf(1, 1));
          if (succeeded || finished) {
            assertThat(all()).isEqualTo(outputOf(1, 1));
          }
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aFrozenDriverThatWakesAfterItsSuccessorChangesNothing(boolean overwrite) throws IOException {
    atEachOperation(
        overwrite,
        stop -> {
          Map<String, String> left = new HashMap<>();
          drive(
              1,
              1,
              at(
                  stop,
                  operation -> {
                    assertThat(drive(1, 2, NO_FAULT)).isTrue();
                    FileUtil.fullyDelete(staging.toFile());
                    left.putAll(visible());
                    assertThat(left).isIn(outputOf(1, 1), outputOf(1, 2));
                    operation.run();
                  }));
          assertThat(all()).isEqualTo(reached ? left : outputOf(1, 1));
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aDriverThatOutlivesItsKillChangesNothingAfterTheCommandHasRecovered(boolean overwrite)
      throws IOException {
    atEachOperation(
        overwrite,
        stop -> {
          Map<String, String> left = new HashMap<>();
          drive(
              1,
              1,
              at(
                  stop,
                  operation -> {
                    FileUtil.fullyDelete(staging.toFile());
                    settleAsCommand();
                    left.putAll(visible());
                    assertThat(left).isIn(before(), outputOf(1, 1));
                    operation.run();
                  }));
          assertThat(all()).isEqualTo(reached ? left : outputOf(1, 1));
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void ofTwoJobsOneSucceedsAtLeastAndTheOutputIsOneOfTheirs(boolean overwrite) throws IOException {
    atEachOperation(
        overwrite,
        stop -> {
          List<Map<String, String>> committed = new ArrayList<>();
          boolean succeeded =
              drive(
                  1,
                  1,
                  at(
                      stop,
                      operation -> {
                        if (drive(2, 1, NO_FAULT)) {
                          assertThat(visible()).isEqualTo(outputOf(2, 1));
                          committed.add(outputOf(2, 1));
                        }
                        operation.run();
                      }));
          if (succeeded) {
            committed.add(outputOf(1, 1));
          }
          assertThat(committed).contains(all()).hasSizeLessThanOrEqualTo(overwrite ? 2 : 1);
        });
  }

  @Test
  void aSecondJobThatIsKilledAtAnyStepOfTakingOverLeavesAnOutputWhole() throws IOException {
    atEachOperation(
        true,
        first -> {
          boolean firstReached = true;
          for (int second = 0; firstReached; second++) {
            FileUtil.fullyDelete(out.getParent().toFile());
            prepare();
            drive(
                1,
                1,
                from(
                    first,
                    () -> {
                      throw new Killed();
                    }));
            firstReached = reached;
            reached = false;
            drive(
                2,
                1,
                from(
                    second,
                    () -> {
                      throw new Killed();
                    }));
            boolean secondReached = reached;
            settleAsCommand(2);
            settleAsCommand(1);
            assertThat(all()).isIn(OLD, outputOf(1, 1), outputOf(2, 1));
            reached = firstReached;
            if (!secondReached) {
              return;
            }
          }
        });
  }

  @Test
  void aPartThatTheDriverCannotSeeFailsTheJob() throws IOException {
    overwrite = true;
    prepare();
    try (CommittedOutput output = output(1, 1, ledger(1, 1), NO_FAULT)) {
      OutputParts parts = output.open(1);
      assertThatThrownBy(() -> output.accept(parts, part -> 0))
          .hasMessageContaining("not all nodes share");
      assertThatThrownBy(output::commit).hasMessageContaining("the job went on without it");
    }
    assertThat(all()).isEqualTo(OLD);
  }

  @Test
  void aJobThatWritesNoOutputFails() throws IOException {
    overwrite = true;
    prepare();
    try (CommittedOutput output = output(1, 1, ledger(1, 1), NO_FAULT)) {
      assertThatThrownBy(output::commit).hasMessageContaining("no stage with writesOutput()");
    }
    assertThat(all()).isEqualTo(OLD);
  }

  @Test
  void aCommitOutlastsAnOutageOfSomeSecondsOnceThePartsAreMoving() throws IOException {
    overwrite = true;
    prepare();
    Fault outage =
        (number, operation) -> {
          if (visible().containsValue("1.1") && paused.toSeconds() < 5) {
            throw new IOException("The NameNode is away");
          }
          operation.run();
        };
    assertThat(drive(1, 1, outage)).isTrue();
    assertThat(all()).isEqualTo(outputOf(1, 1));
  }

  /**
   * Hadoop's checksummed file system, like HDFS, moves the source into a target that is a folder.
   */
  @ParameterizedTest
  @CsvSource({"true, file", "true, folder", "false, file", "false, folder"})
  void aRenameLeavesATargetThatExistsAlone(boolean raw, String target) throws IOException {
    prepare();
    for (String name : List.of("source", "file", "folder/file")) {
      write(out.resolve(name), name);
    }
    Map<String, String> before = all();
    LocalFileSystem local = FileSystem.getLocal(new Configuration());
    OutputFiles files = new OutputFiles(raw ? local.getRawFileSystem() : local);
    Path base = new Path(out.toUri());
    assertThatThrownBy(() -> files.rename(new Path(base, "source"), new Path(base, target)))
        .hasMessageContaining("exists");
    assertThat(all()).isEqualTo(before);
  }

  @Test
  void overwritingRemovesWhatAnotherProgramLeftHalfWritten() throws IOException {
    overwrite = true;
    prepare();
    write(out.resolve("_temporary/0/part"), "abandoned");
    assertThat(drive(1, 1, NO_FAULT)).isTrue();
    assertThat(all()).isEqualTo(outputOf(1, 1));
  }

  @Test
  void theNextAttemptLearnsWhereTheEarlierOneStoredBlocks() throws IOException {
    prepare();
    Address node = new Address("node-1.example", 7347);
    ledger(1, 1).addNode(node);
    assertThat(ledger(1, 2).nodes()).containsExactly(node);
  }

  private static final Fault NO_FAULT = (number, operation) -> operation.run();

  private interface Interruption {
    void around(Io.Action operation) throws IOException;
  }

  private Fault at(int stop, Interruption interruption) {
    return (number, operation) -> {
      if (number == stop) {
        reached = true;
        interruption.around(operation);
      } else {
        operation.run();
      }
    };
  }

  private Fault from(int stop, Io.Action instead) {
    return (number, operation) -> {
      reached |= number >= stop;
      (number >= stop ? instead : operation).run();
    };
  }

  private void atEachOperation(boolean overwriting, Scenario scenario) throws IOException {
    overwrite = overwriting;
    int stop = 0;
    do {
      prepare();
      try {
        scenario.stopAt(stop);
      } catch (AssertionError e) {
        throw new AssertionError("Stopped at operation " + stop, e);
      }
      stop++;
    } while (reached);
    assertThat(stop).isGreaterThan(20);
  }

  private void prepare() throws IOException {
    reached = false;
    java.nio.file.Path run = Files.createTempDirectory(folder, "run");
    out = run.resolve("out");
    staging = run.resolve("staging");
    for (Map.Entry<String, String> file : before().entrySet()) {
      write(out.resolve(file.getKey()), file.getValue());
    }
  }

  /** Does what an ApplicationMaster does, and returns whether it would report success. */
  private boolean drive(int job, int attempt, Fault fault) throws IOException {
    AttemptLedger ledger = ledger(job, attempt);
    ledger.fenceEarlier();
    CommittedOutput output = output(job, attempt, ledger, fault);
    try {
      if (output.takeOver()) {
        return true;
      }
      try (output) {
        OutputParts parts = output.open(2);
        for (int part = 0; part < 2; part++) {
          write(java.nio.file.Path.of(parts.file(part, 0).toUri()), "a failed try");
          write(java.nio.file.Path.of(parts.file(part, 1).toUri()), job + "." + attempt);
        }
        output.accept(parts, part -> 1);
        output.commit();
      }
      return true;
    } catch (IOException | IllegalArgumentException | Killed e) {
      return false;
    }
  }

  private boolean settleAsCommand() throws IOException {
    return settleAsCommand(1);
  }

  private boolean settleAsCommand(int job) throws IOException {
    return CommittedOutput.recoverAfter(
        conf, new Path(out.toUri()), Ids.application(job), !overwrite);
  }

  private CommittedOutput output(int job, int attempt, AttemptLedger ledger, Fault fault)
      throws IOException {
    Path path = new Path(out.toUri());
    return new CommittedOutput(
        conf,
        path,
        overwrite,
        ApplicationAttemptId.newInstance(Ids.application(job), attempt),
        ledger,
        new FaultyFiles(FileSystems.of(path, conf), fault));
  }

  private AttemptLedger ledger(int job, int attempt) throws IOException {
    return new AttemptLedger(conf, new Path(staging.resolve("job" + job).toUri()), attempt);
  }

  private Map<String, String> before() {
    return overwrite ? OLD : Map.of();
  }

  private static Map<String, String> outputOf(int job, int attempt) {
    String text = job + "." + attempt;
    return Map.of("_SUCCESS", "", "part-00000", text, "part-00001", text);
  }

  private Map<String, String> all() throws IOException {
    Map<String, String> files = new HashMap<>();
    for (java.nio.file.Path file : filesUnder(out)) {
      files.put(out.relativize(file).toString(), Files.readString(file));
    }
    return files;
  }

  private Map<String, String> visible() throws IOException {
    Map<String, String> files = all();
    files.keySet().removeIf(name -> name.startsWith("_temporary/"));
    return files;
  }

  private static void write(java.nio.file.Path file, String text) throws IOException {
    Files.createDirectories(file.getParent());
    Files.writeString(file, text);
  }

  /** Also checks, after each operation, that an output with {@code _SUCCESS} is whole. */
  private final class FaultyFiles extends OutputFiles {
    private final Fault fault;
    private int count;

    FaultyFiles(FileSystem fileSystem, Fault fault) {
      super(fileSystem);
      this.fault = fault;
    }

    private void step(Io.Action operation) throws IOException {
      fault.around(count++, operation);
      if (Files.exists(out.resolve("_SUCCESS"))) {
        assertThat(visible()).isIn(OLD, outputOf(1, 1), outputOf(1, 2), outputOf(2, 1));
      }
    }

    @Override
    void pause(Duration time) {
      paused = paused.plus(time);
    }

    @Override
    List<String> list(Path folder) throws IOException {
      List<String> names = new ArrayList<>();
      step(() -> names.addAll(super.list(folder)));
      return names;
    }

    @Override
    void rename(Path from, Path to) throws IOException {
      step(() -> super.rename(from, to));
    }

    @Override
    void createFolder(Path folder) throws IOException {
      step(() -> super.createFolder(folder));
    }

    @Override
    void createFile(Path file) throws IOException {
      step(() -> super.createFile(file));
    }

    @Override
    void deleteAll(Path folder) throws IOException {
      step(() -> super.deleteAll(folder));
    }

    @Override
    void deleteIfEmpty(Path folder) throws IOException {
      step(() -> super.deleteIfEmpty(folder));
    }
  }
}
