package dev.bobbin.job.internal.yarn;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.bobbin.executor.internal.ContainerMemory;
import dev.bobbin.executor.internal.task.ExecutorMain;
import dev.bobbin.master.internal.LaunchContexts;
import dev.bobbin.protocol.internal.settings.Settings;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.yarn.api.ApplicationConstants;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;

/** How a job's containers start their JVM. */
public final class JvmLaunch {
  /** The user's options, as a Java argument file, which no shell reads. */
  public static final String ARGUMENTS_FILE = "__bobbin__/java-arguments";

  public static final String LOGGING_FILE = "__bobbin__/log4j.properties";

  /** The folder of the JARs, which go on the class path in the order in which they are shipped. */
  public static final String JARS = "__bobbin__/lib/";

  /** Below this the serial collector is as fast as any, and needs the least memory of its own. */
  private static final long PARALLEL_GC_HEAP_MB = 2048;

  private JvmLaunch() {}

  public static ContainerLaunchContext context(
      Class<?> main,
      ContainerMemory memory,
      List<LaunchPlan.Shipped> files,
      Credentials credentials,
      Configuration conf) {
    String logs = ApplicationConstants.LOG_DIR_EXPANSION_VAR;
    // YARN puts the command between double quotes, hence the backslashes.
    List<String> command =
        List.of(
            "exec \\\"$JAVA_HOME/bin/java\\\"",
            // A heap grows by full collections, and the container is paid for anyway.
            "-Xms" + memory.heap() + "m -Xmx" + memory.heap() + "m",
            "-XX:MaxDirectMemorySize=" + (memory.network() + memory.offHeap()) + "m",
            memory.heap() < PARALLEL_GC_HEAP_MB ? "-XX:+UseSerialGC" : "-XX:+UseParallelGC",
            // The compression libraries pin arrays, which can otherwise fail an allocation that
            // would fit.
            "-XX:+UnlockDiagnosticVMOptions -XX:GCLockerRetryAllocationCount=100",
            // For Kryo, which then takes the classes there that are not serializable.
            "--add-opens=java.base/java.util=ALL-UNNAMED",
            // A driver mostly waits, and optimizing its start-up code took half of its CPU time.
            main == ExecutorMain.class ? "" : "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData -Xss4m -Djava.io.tmpdir=tmp",
            "-Dlog4j.configuration=file:" + LOGGING_FILE,
            "'-Dbobbin.log.dir=" + logs + "'",
            "@" + ARGUMENTS_FILE,
            main.getName(),
            ">'" + logs + "/stdout' 2>'" + logs + "/stderr'");
    String jars =
        files.stream()
            .map(LaunchPlan.Shipped::link)
            .filter(link -> link.startsWith(JARS))
            .collect(joining(":"));
    // Hadoop looks for ssl-server.xml and ssl-client.xml on the class path: among --files, or else
    // the node's.
    String classPath = Settings.TLS.get(conf) ? jars + ":.:$HADOOP_CONF_DIR" : jars;
    Map<String, String> environment =
        Map.of("CLASSPATH", classPath, "LC_ALL", "C.UTF-8", "MALLOC_ARENA_MAX", "2");
    return ContainerLaunchContext.newInstance(
        files.stream().collect(toMap(LaunchPlan.Shipped::link, LaunchPlan.Shipped::toResource)),
        environment,
        command,
        Map.of(),
        LaunchContexts.encode(credentials),
        Map.of(
            ApplicationAccessType.VIEW_APP,
            Settings.VIEW_USERS.get(conf) + " " + Settings.VIEW_GROUPS.get(conf)));
  }
}
