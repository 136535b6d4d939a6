package dev.bobbin.it.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.job.Job;
import dev.bobbin.job.JobMain;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Prints its arguments after the first, a setting, and what an executor finds of the file that the
 * first names, of a resource and of a property.
 */
public final class EchoJob implements JobMain {
  @Override
  public void run(Job job, List<String> arguments) {
    arguments.subList(1, arguments.size()).forEach(job::print);
    job.print(job.configuration().get("my.key"));
    String file = arguments.get(0);
    job.stage("look", 1)
        .collect(
            task -> {
              try (InputStream resource = EchoJob.class.getResourceAsStream("/greeting.txt")) {
                return List.of(
                    Files.readString(Path.of(file)),
                    new String(resource.readAllBytes(), UTF_8),
                    System.getProperty("my.property"));
              }
            })
        .get(0)
        .forEach(job::print);
  }
}
