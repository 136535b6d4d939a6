package dev.bobbin.job.internal.driver;

import static java.util.function.Predicate.not;

import dev.bobbin.job.internal.driver.CommitFolder.State;
import dev.bobbin.protocol.internal.Io;
import dev.bobbin.protocol.internal.Retry;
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
 * Replaces an output folder's contents, by renames alone. If it is stopped at any point, the names
 * under {@code _temporary} say whether to undo or finish; see {@link CommitFolder.State}.
 *
 * <ul>
 *   <li>Each rename into or out of the output has its other end in the holder's folder. That folder
 *       is only ever created by a rename, so a holder that has lost it can change nothing.
 *   <li>At most one folder is clearing or moving. A holder claims first and then looks for other
 *       claims, so the later of two sees the earlier.
 *   <li>{@code _SUCCESS} is removed first and added last, so an output that has it is whole.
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

  /** Covers a transient error, and a folder that its holder renames while another takes it over. */
  private static final int MAX_TRIES = 8;

  /** With the jitter, the pauses between all tries add up to at least six seconds. */
  private static final Duration FIRST_PAUSE = Duration.ofMillis(100);

  private static final Duration MAX_PAUSE = Duration.ofSeconds(10);

  private final OutputFiles files;
  private final Path output;
  private final Path temporary;
  private final String self;

  /** {@code self} is this holder's name, which must be unique and consist of word characters. */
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

  /** Returns where parts are assembled. No task creates it, so it stays gone after a takeover. */
  private Path readyFolder() {
    return new Path(workFolder(), "ready");
  }

  /** Moves the parts into the ready folder. The map is from final names to current paths. */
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

  /** Makes the assembled parts the output. Call {@link #recover} next, even if this throws. */
  void publish(boolean overwrite) throws IOException {
    CommitFolder own = new CommitFolder(self, self, State.CLAIMED);
    files.rename(readyFolder(), pathOf(own));
    if (overwrite) {
      resolveAll(
          other -> !other.writer().equals(self), Optional.of(own), writer -> false, () -> {});
      own = advance(own, State.CLEARING);
      moveAll(contents(), output, new Path(pathOf(own), OLD), SUCCESS_LAST.reversed());
    } else if (folders().stream()
            .anyMatch(other -> other.isCommitting() && !other.writer().equals(self))
        || !contents().isEmpty()) {
      throw new IOException("Another job has written to it. Add --overwrite to replace that.");
    }
    Path done = pathOf(finish(advance(own, State.MOVING)));
    if (overwrite) {
      // Move other programs' temporary files to where they are deleted with the old output.
      for (String name : files.list(temporary)) {
        if (CommitFolder.parse(name).isEmpty()) {
          files.rename(OutputFiles.child(temporary, name), OutputFiles.child(done, "left-" + name));
        }
      }
    }
  }

  /** Returns the names in the output folder, except {@code _temporary}. */
  List<String> contents() throws IOException {
    return files.list(output).stream().filter(name -> !name.equals(TEMPORARY)).toList();
  }

  /**
   * Takes over the chosen folders, finishes or undoes their commits, and deletes them. Returns
   * whether the caller's own parts have become the output; a folder may also hold the parts of
   * another job, whose commit had been taken over.
   *
   * @param onCommitted runs before the folder that shows the caller's commit is deleted
   */
  boolean recover(
      Predicate<CommitFolder> chosen, Predicate<String> ownWriter, Io.Action onCommitted)
      throws IOException {
    boolean committed = resolveAll(chosen, Optional.empty(), ownWriter, onCommitted);
    deleteQuietly(() -> files.deleteIfEmpty(temporary));
    return committed;
  }

  private boolean resolveAll(
      Predicate<CommitFolder> chosen,
      Optional<CommitFolder> claim,
      Predicate<String> ownWriter,
      Io.Action onCommitted)
      throws IOException {
    boolean committed = false;
    // Handle each folder once: tasks can create a work folder again, and a deletion can fail.
    Set<CommitFolder> recovered = new HashSet<>();
    Retry retry = new Retry(FIRST_PAUSE, MAX_PAUSE, System::nanoTime);
    for (int failures = 0; ; ) {
      try {
        List<CommitFolder> folders = folders();
        if (claim.isPresent() && !folders.contains(claim.get())) {
          break;
        }
        Optional<CommitFolder> next =
            folders.stream().filter(chosen).filter(not(recovered::contains)).findFirst();
        if (next.isEmpty()) {
          return committed;
        }
        CommitFolder resolved = resolve(next.get());
        if (resolved.state() == State.DONE && ownWriter.test(resolved.writer())) {
          onCommitted.run();
          committed = true;
        }
        recovered.addAll(List.of(next.get(), resolved));
        deleteQuietly(() -> files.deleteAll(pathOf(resolved)));
      } catch (IOException e) {
        if (++failures == MAX_TRIES) {
          throw e;
        }
        files.pause(retry.nextPause());
      }
    }
    throw new IOException("Another job or attempt has taken it over");
  }

  /** Brings a folder to {@code DONE} or {@code DISCARDED}. */
  private CommitFolder resolve(CommitFolder found) throws IOException {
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
    // Free the target name, since one writer can have two folders to discard.
    files.deleteAll(pathOf(new CommitFolder(folder.writer(), self, State.DISCARDED)));
    return advance(folder, State.DISCARDED);
  }

  private CommitFolder finish(CommitFolder moving) throws IOException {
    Path parts = new Path(pathOf(moving), NEW);
    moveAll(files.list(parts), parts, output, SUCCESS_LAST);
    return advance(moving, State.DONE);
  }

  /** Renames a folder to give it this holder and a state. */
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

  /** Logs a failed deletion. Leftovers are harmless, and must not fail a job that has committed. */
  private void deleteQuietly(Io.Action deletion) {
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
