package dev.bobbin.job.internal.yarn;

import dev.bobbin.protocol.internal.Release;
import dev.bobbin.protocol.internal.settings.Settings;
import dev.bobbin.protocol.internal.wire.JobPlan;
import dev.bobbin.protocol.internal.wire.ShippedFile;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.List;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.api.records.LocalResource;
import org.apache.hadoop.yarn.api.records.LocalResourceType;
import org.apache.hadoop.yarn.api.records.LocalResourceVisibility;
import org.jspecify.annotations.Nullable;

/**
 * The command line's instructions to the ApplicationMaster. They travel as a file, so nothing that
 * a user typed passes through a shell.
 *
 * @param output null if the output is to be printed
 * @param partitionNodes how many nodes the job's label lets it use, or zero for the whole cluster
 * @param files what every container gets
 */
public record LaunchPlan(
    String mainClass,
    List<String> arguments,
    @Nullable Path output,
    boolean overwrite,
    boolean detached,
    boolean savePage,
    int partitionNodes,
    Path staging,
    List<Shipped> files) {
  /** Where the plan is in the ApplicationMaster's working directory. */
  public static final String FILE = "__bobbin__/plan";

  /**
   * An uploaded file, and its name in a container's working directory.
   *
   * @param kept whether nodes keep it for the user's later jobs
   */
  public record Shipped(String link, Path file, long size, long modified, boolean kept) {
    public static Shipped of(String link, FileStatus file, boolean kept) {
      return new Shipped(link, file.getPath(), file.getLen(), file.getModificationTime(), kept);
    }

    LocalResource toResource() {
      return LocalResource.newInstance(
          org.apache.hadoop.yarn.api.records.URL.fromPath(file),
          link.equals(JvmLaunch.BOBBIN_JARS) ? LocalResourceType.ARCHIVE : LocalResourceType.FILE,
          kept ? LocalResourceVisibility.PRIVATE : LocalResourceVisibility.APPLICATION,
          size,
          modified);
    }
  }

  public byte[] encode() {
    JobPlan.Builder plan =
        JobPlan.newBuilder()
            .setMainClass(mainClass)
            .addAllArguments(arguments)
            .setOutput(output == null ? "" : output.toUri().toString())
            .setOverwrite(overwrite)
            .setDetached(detached)
            .setSavePage(savePage)
            .setPartitionNodes(partitionNodes)
            .setRelease(Release.VERSION)
            .setStaging(staging.toUri().toString());
    for (Shipped file : files) {
      ShippedFile.Builder entry = ShippedFile.newBuilder().setUri(file.file().toUri().toString());
      plan.addFiles(
          entry
              .setLink(file.link())
              .setSize(file.size())
              .setModified(file.modified())
              .setKept(file.kept()));
    }
    return plan.build().toByteArray();
  }

  /** Reads the plan of this container. */
  public static LaunchPlan read() throws IOException {
    JobPlan plan = JobPlan.parseFrom(Files.readAllBytes(java.nio.file.Path.of(FILE)));
    if (!plan.getRelease().equals(Release.VERSION)) {
      throw new IOException(
          "The client is Bobbin %s, but %s leads to %s"
              .formatted(plan.getRelease(), Settings.HOME_ON_NODES.key(), Release.VERSION));
    }
    return new LaunchPlan(
        plan.getMainClass(),
        plan.getArgumentsList(),
        plan.getOutput().isEmpty() ? null : path(plan.getOutput()),
        plan.getOverwrite(),
        plan.getDetached(),
        plan.getSavePage(),
        plan.getPartitionNodes(),
        path(plan.getStaging()),
        plan.getFilesList().stream().map(LaunchPlan::shipped).toList());
  }

  private static Shipped shipped(ShippedFile file) {
    return new Shipped(
        file.getLink(), path(file.getUri()), file.getSize(), file.getModified(), file.getKept());
  }

  private static Path path(String uri) {
    return new Path(URI.create(uri));
  }
}
