package dev.bobbin.it.jobs;

import static java.util.concurrent.TimeUnit.MINUTES;

import dev.bobbin.codec.Codecs;
import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.protocol.internal.format.ServiceMetadata;
import dev.bobbin.storage.Shuffle;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.util.AuxiliaryServiceHelper;

/** Reports whether its JVMs have Bobbin's class archive, and a writer its node's Unix socket. */
public final class ShortcutsJob implements JobMain {
  @Override
  public void run(Job job, List<String> arguments) throws IOException, InterruptedException {
    awaitExecutor();
    job.print("driver shares classes: " + hasArchive());
    Shuffle<Integer, Integer> shuffle = job.shuffle("one", Codecs.INT, Codecs.INT);
    job.stage("write", 1).writes(shuffle).run(task -> task.writer(shuffle).write(1, 1));
    job.stage("probe", 1)
        .collect(
            task ->
                List.of("task shares classes: " + hasArchive(), "Unix socket: " + isConnected()))
        .get(0)
        .forEach(job::print);
  }

  /** Fails unless executors are asked for before the first stage. */
  private static void awaitExecutor() throws InterruptedException {
    ContainerId own = ContainerId.fromString(System.getenv("CONTAINER_ID"));
    String executor = ".*" + own.getApplicationAttemptId().getApplicationId() + ".*ExecutorMain.*";
    long deadline = System.nanoTime() + MINUTES.toNanos(2);
    while (ProcessHandle.allProcesses()
        .noneMatch(process -> process.info().commandLine().orElse("").matches(executor))) {
      if (System.nanoTime() > deadline) {
        throw new IllegalStateException("No executor has started");
      }
      Thread.sleep(20);
    }
  }

  /** A JVM unmaps an archive that it finds unfit. */
  private static boolean hasArchive() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .anyMatch(line -> line.endsWith(".jsa") && !line.contains(System.getProperty("java.home")));
  }

  /** The kernel lists an accepted connection in state 03, under the name of its listener. */
  private static boolean isConnected() throws IOException {
    ByteBuffer metadata = AuxiliaryServiceHelper.getServiceDataFromEnv("bobbin", System.getenv());
    String accepted = ".* 03 +[0-9]+ @bobbin-" + ServiceMetadata.decode(metadata).port() + "-.*";
    return Files.readAllLines(Path.of("/proc/net/unix")).stream()
        .anyMatch(line -> line.matches(accepted));
  }
}
