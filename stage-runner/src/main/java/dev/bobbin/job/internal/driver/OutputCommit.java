package dev.bobbin.job.internal.driver;

import static java.util.function.Predicate.not;

import dev.bobbin.job.internal.driver.CommitFolder.State;
import dev.bobbin.protocol.internal.Io;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.hadoop.fs.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Replaces what an output folder holds, by renames alone. Wherever it is stopped, the folder's own
 * {@code _temporary} says whether to go back or on; see {@link CommitFolder.State}.
 *
 * <ul>
 *   <li>Each rename into or out of the output has its other end in the holder's folder. Only a
 *       rename makes a folder of those states, so a holder that has lost it can change nothing.
 *   <li>At most one folder is clearing or moving. A holder claims first, and then looks for others,
 *       so of two the later one sees the earlier.
 *   <li>{@code _SUCCESS} leaves first and comes last, so an output that has it is whole.
 *   <li>The old contents are deleted only once the new ones are whole.
 * </ul>
 */
final class OutputCommit {
  private static final String TEMPORARY = "_temporary";
  private static final String SUCCESS = "_SUCCESS";
  private static final String NEW = "new";
  private static final String OLD = "old";
  private static final Comparator<String> SUCCESS_LAST = Comparator.comparing(SUCCESS::equals);
  private static final Logger LOG = LoggerFactory.getLogger(OutputCommit.class);

  /**
   * For a passing error, and for a folder that its holder renames while another tries to take it.
   */
  private static final int MAX_TRIES = 8;

  /** It doubles with each try, to about six seconds in all. */
  private static final Duration FIRST_PAUSE = Duration.ofMillis(50);

  private final OutputFiles files;
  private final Path output;
  private final Path temporary;
  private final String self;

  /** {@code self} names this holder, in word characters, and no other ever has that name. */
  OutputCommit(OutputFiles files, Path output, String self) {
    this.files = files;
    this.output = output;
    this.self = self;
    temporary = new Path(output, TEMPORARY);
  }

  /** Returns where this holder's tasks may write. */
  Path workFolder() {
    return pathOf(new CommitFolder(self, self, State.WRITING));
  }

  /** Tasks never create this one, so it cannot come back once the work folder has been taken. */
  private Path readyFolder() {
    return new Path(workFolder(), "ready");
  }

  /** Gathers the parts, which map the names that they are to have to where they are. */
  void assemble(Map<String, Path> parts) throws IOException {
    Path gathered = new Path(readyFolder(), NEW);
    files.createFolder(new Path(readyFolder(), OLD));
    files.createFile(new Path(gathered, SUCCESS));
    for (Map.Entry<String, Path> part : parts.entrySet()) {
      files.rename(part.getValue(), new Path(gathered, part.getKey()));
    }
    if (files.list(gathered).size() != parts.size() + 1 || files.list(readyFolder()).size() != 2) {
      throw new IOException("Not all of the " + parts.size() + " parts are in " + gathered);
    }
  }

  /**
   * Makes the assembled parts the output. Whether it returns or throws, {@link #settle} comes next.
   */
  void publish(boolean overwrite) throws IOException {
    CommitFolder own = new CommitFolder(self, self, State.CLAIMED);
    files.rename(readyFolder(), pathOf(own));
    if (overwrite) {
      endAll(other -> !other.writer().equals(self), Optional.of(own), writer -> false, () -> {});
      own = advance(own, State.CLEARING);
      moveAll(contents(), output, new Path(pathOf(own), OLD), SUCCESS_LAST.reversed());
    } else if (folders().stream()
            .anyMatch(other -> other.isCommitting() && !other.writer().equals(self))
        || !contents().isEmpty()) {
      throw new IOException("Another job has written to it. Add --overwrite to replace that.");
    }
    Path done = pathOf(finish(advance(own, State.MOVING)));
    if (overwrite) {
      // What other programs have left there is deleted with the old output.
      for (String name : files.list(temporary)) {
        if (CommitFolder.parse(name).isEmpty()) {
          files.rename(OutputFiles.child(temporary, name), OutputFiles.child(done, "left-" + name));
        }
      }
    }
  }

  /** Returns what the output holds, apart from commits. */
  List<String> contents() throws IOException {
    return files.list(output).stream().filter(name -> !name.equals(TEMPORARY)).toList();
  }

  /**
   * Takes the chosen folders, finishes or undoes their commits, and deletes them. Returns whether
   * one with the caller's own parts has become the output. The others are other jobs', which a
   * holder had taken over to finish.
   *
   * @param onCommitted runs before the last trace of such a one is deleted
   */
  boolean settle(Predicate<CommitFolder> chosen, Predicate<String> ownWriter, Io.Action onCommitted)
      throws IOException {
    boolean committed = endAll(chosen, Optional.empty(), ownWriter, onCommitted);
    tidy(() -> files.deleteIfEmpty(temporary));
    return committed;
  }

  private boolean endAll(
      Predicate<CommitFolder> chosen,
      Optional<CommitFolder> claim,
      Predicate<String> ownWriter,
      Io.Action onCommitted)
      throws IOException {
    boolean committed = false;
    // Tasks can create a work folder again, and a folder may resist deletion. Neither matters.
    Set<CommitFolder> settled = new HashSet<>();
    for (int failures = 0; ; ) {
      try {
        List<CommitFolder> folders = folders();
        if (claim.isPresent() && !folders.contains(claim.get())) {
          break;
        }
        Optional<CommitFolder> next =
            folders.stream().filter(chosen).filter(not(settled::contains)).findFirst();
        if (next.isEmpty()) {
          return committed;
        }
        CommitFolder ended = end(next.get());
        if (ended.state() == State.DONE && ownWriter.test(ended.writer())) {
          onCommitted.run();
          committed = true;
        }
        settled.addAll(List.of(next.get(), ended));
        tidy(() -> files.deleteAll(pathOf(ended)));
      } catch (IOException e) {
        if (++failures == MAX_TRIES) {
          throw e;
        }
        files.pause(FIRST_PAUSE.multipliedBy(1L << (failures - 1)));
      }
    }
    throw new IOException("Another job or attempt has taken it over");
  }

  /** Brings a folder to {@code DONE} or {@code DISCARDED}. */
  private CommitFolder end(CommitFolder found) throws IOException {
    return switch (found.state()) {
      case WRITING, CLAIMED -> discard(found);
      case CLEARING -> {
        CommitFolder taken = advance(found, State.CLEARING);
        Path old = new Path(pathOf(taken), OLD);
        moveAll(files.list(old), old, output, SUCCESS_LAST);
        yield discard(taken);
      }
      case MOVING -> finish(advance(found, State.MOVING));
      case DONE, DISCARDED -> found;
    };
  }

  private CommitFolder discard(CommitFolder folder) throws IOException {
    // One writer can have two folders to discard.
    files.deleteAll(pathOf(new CommitFolder(folder.writer(), self, State.DISCARDED)));
    return advance(folder, State.DISCARDED);
  }

  private CommitFolder finish(CommitFolder moving) throws IOException {
    Path parts = new Path(pathOf(moving), NEW);
    moveAll(files.list(parts), parts, output, SUCCESS_LAST);
    return advance(moving, State.DONE);
  }

  /** Renames a folder to one of this holder's. */
  private CommitFolder advance(CommitFolder folder, State state) throws IOException {
    CommitFolder next = new CommitFolder(folder.writer(), self, state);
    if (!next.equals(folder)) {
      files.rename(pathOf(folder), pathOf(next));
    }
    return next;
  }

  private void moveAll(List<String> names, Path from, Path to, Comparator<String> order)
      throws IOException {
    for (String name : names.stream().sorted(order).toList()) {
      files.rename(OutputFiles.child(from, name), OutputFiles.child(to, name));
    }
  }

  /** What is left over does no harm, so it must not fail a job whose output is whole. */
  private void tidy(Io.Action deletion) {
    try {
      deletion.run();
    } catch (IOException e) {
      LOG.warn("Leaving files in {}: {}", temporary, e.toString());
    }
  }

  private List<CommitFolder> folders() throws IOException {
    return files.list(temporary).stream()
        .flatMap(name -> CommitFolder.parse(name).stream())
        .toList();
  }

  private Path pathOf(CommitFolder folder) {
    return new Path(temporary, folder.name());
  }
}
