package dev.bobbin.it.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import dev.bobbin.storage.Records;
import dev.bobbin.task.Line;
import dev.bobbin.task.TaskContext;
import dev.bobbin.task.TextInput;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.FileContext;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Reports who and where its driver and a task are. The task reads the text that the first argument
 * names, tries to list each folder that the others name, and writes a file by a relative path.
 */
public final class ProbeJob implements JobMain {
  public static final String SIDE_FILE = "side/note.txt";

  @Override
  public void run(Job job, List<String> arguments) throws IOException {
    job.print("driver is " + UserGroupInformation.getCurrentUser().getShortUserName());
    job.print("driver on " + System.getenv("NM_HOST"));
    job.configuration().set("probe.note", "set by the driver");
    TextInput text = job.text(List.of(arguments.get(0)));
    ArrayList<String> folders = new ArrayList<>(arguments.subList(1, arguments.size()));
    job.stage("probe", text.partitions())
        .reads(text)
        .writesOutput()
        .collect(
            task -> {
              Records<Line> lines = task.read(text);
              List<String> facts = probe(task, folders);
              // After the probe, which has closed the file system that Hadoop shares.
              while (lines.hasNext()) {
                task.output().write((lines.next().text() + "\n").getBytes(UTF_8));
              }
              return facts;
            })
        .get(0)
        .forEach(job::print);
  }

  private static List<String> probe(TaskContext task, List<String> folders) throws IOException {
    List<String> facts = new ArrayList<>();
    facts.add("task is " + UserGroupInformation.getCurrentUser().getShortUserName());
    facts.add("task on " + System.getenv("NM_HOST"));
    facts.add("heap " + (Runtime.getRuntime().maxMemory() >> 20));
    Path side = new Path(SIDE_FILE);
    for (int round = 0; round < 2; round++) {
      try (FileSystem files = side.getFileSystem(task.configuration());
          OutputStream out = files.create(side)) {
        out.write((task.configuration().get("probe.note") + " " + round).getBytes(UTF_8));
      }
    }
    try (InputStream in = FileContext.getFileContext(task.configuration()).open(side)) {
      facts.add("read back " + new String(in.readAllBytes(), UTF_8));
    }
    for (String folder : folders) {
      try {
        FileSystem.get(task.configuration()).listStatus(new Path(folder));
        facts.add("may list " + folder);
      } catch (AccessControlException e) {
        facts.add("may not list " + folder);
      }
    }
    return facts;
  }
}
