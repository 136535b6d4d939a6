package dev.bobbin.it.jobs;

import dev.bobbin.task.TaskContext;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Places in a job where it waits for a test, and notes who came by. They are files in a folder. */
public record Gates(String folder) implements Serializable {
  /** In the order in which a {@link GatedJob} meets them. */
  public enum Gate {
    START,
    LOAD,
    MAP,
    BETWEEN,
    REDUCE,
    COMMIT
  }

  /** A task, or the driver, at a gate. */
  public record Visit(int partition, int attempt, int node, long pid) {
    /** Returns the container's JVM, unless it has ended. */
    public Optional<ProcessHandle> process() {
      return ProcessHandle.of(pid).filter(process -> process.info().command().isPresent());
    }

    public void kill() {
      process().ifPresent(ProcessHandle::destroyForcibly);
    }
  }

  public void open(Gate gate) throws IOException {
    Files.writeString(Path.of(folder, "open-" + gate), "");
  }

  public List<Visit> visits(Gate gate) {
    return Arrays.stream(new File(folder).list())
        .sorted()
        .map(name -> name.split("-", -1))
        .filter(parts -> parts[0].equals(gate.name()))
        .map(
            parts ->
                new Visit(
                    Integer.parseInt(parts[1]),
                    Integer.parseInt(parts[2]),
                    Integer.parseInt(parts[3]),
                    Long.parseLong(parts[4])))
        .toList();
  }

  void pass(Gate gate, TaskContext task) {
    pass(gate, task.partition(), task.attempt());
  }

  void pass(Gate gate, int partition, int attempt) {
    String node = System.getenv("NM_HOST").replace("node", "");
    try {
      Files.writeString(
          Path.of(
              folder,
              "%s-%d-%d-%s-%d"
                  .formatted(gate, partition, attempt, node, ProcessHandle.current().pid())),
          "");
      while (!Files.exists(Path.of(folder, "open-" + gate))) {
        Thread.sleep(20);
      }
    } catch (IOException | InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }
}
