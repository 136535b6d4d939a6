package dev.bobbin.job.internal.yarn;

import static java.util.stream.Collectors.toMap;

import dev.bobbin.master.internal.LaunchContexts;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.yarn.api.ApplicationConstants;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;

/** How a job's containers start their JVM, and how that divides the container's memory. */
public final class JvmLaunch {
  /** The class path and the user's options, as a Java argument file, which no shell reads. */
  public static final String ARGUMENTS_FILE = "__bobbin__/java-arguments";

  public static final String LOGGING_FILE = "__bobbin__/log4j.properties";

  /** Metaspace, compiled code, stacks and the C heap, measured with Hadoop's client loaded. */
  private static final long FIXED_OVERHEAD_MB = 104;

  private static final long MIN_DIRECT_MB = 24;

  /** Below this the serial collector is as fast as any, and needs the least memory of its own. */
  private static final long PARALLEL_GC_HEAP_MB = 2048;

  private JvmLaunch() {}

  public static int megabytes(long bytes) {
    return (int) ((bytes + (1 << 20) - 1) >> 20);
  }

  /** Returns the contents of {@link #ARGUMENTS_FILE}. */
  public static String arguments(List<String> classPath, String javaOptions) {
    return "-cp " + String.join(":", classPath) + "\n" + javaOptions + "\n";
  }

  public static ContainerLaunchContext context(
      Class<?> main, long containerBytes, List<LaunchPlan.Shipped> files, Credentials credentials) {
    long container = megabytes(containerBytes);
    long direct = Math.max(MIN_DIRECT_MB, container / 16);
    long heap = container - direct - FIXED_OVERHEAD_MB - container / 16;
    String logs = ApplicationConstants.LOG_DIR_EXPANSION_VAR;
    // YARN puts the command between double quotes, hence the backslashes.
    List<String> command =
        List.of(
            "exec \\\"$JAVA_HOME/bin/java\\\"",
            "-Xmx" + heap + "m",
            "-XX:MaxDirectMemorySize=" + direct + "m",
            heap < PARALLEL_GC_HEAP_MB ? "-XX:+UseSerialGC" : "-XX:+UseParallelGC",
            // The compression libraries pin arrays, which can otherwise fail an allocation that
            // would fit.
            "-XX:+UnlockDiagnosticVMOptions -XX:GCLockerRetryAllocationCount=100",
            // For Kryo, which then takes the classes there that are not serializable.
            "--add-opens=java.base/java.util=ALL-UNNAMED",
            "-XX:-UsePerfData -Xss4m -Djava.io.tmpdir=tmp",
            "-Dlog4j.configuration=file:" + LOGGING_FILE,
            "'-Dbobbin.log.dir=" + logs + "'",
            "@" + ARGUMENTS_FILE,
            main.getName(),
            ">'" + logs + "/stdout' 2>'" + logs + "/stderr'");
    Map<String, String> environment = Map.of("LC_ALL", "C.UTF-8", "MALLOC_ARENA_MAX", "2");
    return ContainerLaunchContext.newInstance(
        files.stream().collect(toMap(LaunchPlan.Shipped::link, LaunchPlan.Shipped::toResource)),
        environment,
        command,
        Map.of(),
        LaunchContexts.encode(credentials),
        Map.of());
  }
}
