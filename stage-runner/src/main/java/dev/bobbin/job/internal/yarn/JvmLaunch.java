package dev.bobbin.job.internal.yarn;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.bobbin.job.internal.executor.ContainerMemory;
import dev.bobbin.job.internal.executor.ExecutorMain;
import dev.bobbin.master.internal.LaunchContexts;
import dev.bobbin.protocol.internal.settings.Settings;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.yarn.api.ApplicationConstants;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;

/** Builds the command and environment with which a job's containers start their JVM. */
public final class JvmLaunch {
  /** The user's options, as a Java argument file, which no shell reads. */
  public static final String ARGUMENTS_FILE = "__bobbin__/java-arguments";

  public static final String LOGGING_FILE = "__bobbin__/log4j.properties";

  /**
   * The folder of Bobbin's JARs: an archive that YARN has unpacked, or a link to the node's own.
   */
  public static final String BOBBIN_JARS = "__bobbin__/bobbin.jar";

  /**
   * Ends the name of a file that stands for {@link #BOBBIN_JARS} or {@link #CLASS_ARCHIVES}, and
   * holds the path of a folder that the node has already.
   */
  public static final String ON_NODE = ".path";

  /** The folder of the class archive, which has the name that {@link #ARCHIVE_NAME} prints. */
  public static final String CLASS_ARCHIVES = "__bobbin__/classes";

  /**
   * Shell code that prints the name of the class archive that fits this JDK and these JARs. A JVM
   * that is given another would refuse it, and then do without the JDK's own archive too.
   */
  public static final String ARCHIVE_NAME =
      "(stat -Lc %s \"$JAVA_HOME\"/lib/modules \"$JAVA_HOME\"/lib/server/libjvm.so; stat -Lc '%s %Y' "
          + BOBBIN_JARS
          + "/*.jar) 2>&1 | cksum | tr ' ' -";

  /** The options that a class archive must have been made with. */
  public static final List<String> MODULE_OPTIONS =
      List.of(
          // This lets Kryo encode the classes of java.util that are not serializable.
          "--add-opens=java.base/java.util=ALL-UNNAMED",
          // Java 24 and later warn of what Netty, Kryo and the compression libraries do.
          "--enable-native-access=ALL-UNNAMED");

  /**
   * The folder of the job's JARs, which go on the class path in the order in which they are
   * shipped.
   */
  public static final String JARS = "__bobbin__/lib/";

  /** The folder of the JARs from {@code HADOOP_CLASSPATH}. */
  public static final String SITE_JARS = "__bobbin__/site/";

  /** The least address space reserved for classes, and again for compiled code. */
  private static final int MIN_RESERVE_MB = 32;

  private static final int MAX_RESERVE_MB = 256;

  /** Below this size, stacks and the C heap are limited too, to save address space. */
  private static final int SMALL_CONTAINER_MB = 512;

  /** Below this the serial collector is as fast as any, and needs the least memory of its own. */
  private static final long PARALLEL_GC_HEAP_MB = 2048;

  /** From about here on pointers are not compressed, which a class archive needs. */
  private static final long MAX_ARCHIVE_HEAP_MB = 30 << 10;

  private JvmLaunch() {}

  /** Returns a launch context. The main class gets the container's size in MiB as its argument. */
  public static ContainerLaunchContext context(
      Class<?> main,
      ContainerMemory memory,
      List<LaunchPlan.Shipped> files,
      Credentials credentials,
      Configuration conf) {
    // Without Kerberos, Hadoop would take the account that runs the container for the user.
    // The NodeManager sets USER to the one who submitted the application.
    String user = ApplicationConstants.Environment.USER.$$();
    String viewers = Settings.VIEW_USERS.get(conf) + " " + Settings.VIEW_GROUPS.get(conf);
    return ContainerLaunchContext.newInstance(
        files.stream().collect(toMap(LaunchPlan.Shipped::link, LaunchPlan.Shipped::toResource)),
        Map.of("CLASSPATH", classPath(files, conf), "LC_ALL", "C.UTF-8", "HADOOP_USER_NAME", user),
        List.of(quoted(preparation(memory, files)), String.join(" ", command(main, memory))),
        Map.of(),
        LaunchContexts.encode(credentials),
        Map.of(ApplicationAccessType.VIEW_APP, viewers));
  }

  /** Returns shell code that puts Bobbin's JARs on the class path, and looks for their archive. */
  private static String preparation(ContainerMemory memory, List<LaunchPlan.Shipped> files) {
    StringBuilder code = new StringBuilder("archive=; ");
    for (String folder : List.of(BOBBIN_JARS, CLASS_ARCHIVES)) {
      if (!linksUnder(folder + ON_NODE, files).isEmpty()) {
        code.append("ln -sn \"$(<%s)\" %s; ".formatted(folder + ON_NODE, folder));
      }
    }
    // Unlike Java's wildcard, the shell's gives the same order everywhere, as the archive needs.
    code.append("jars=$(printf :%%s %s/*.jar); ".formatted(BOBBIN_JARS));
    code.append("export CLASSPATH=${jars#:}${CLASSPATH:+:$CLASSPATH}; ");
    // A small container has no address space to spare for an archive.
    if (!linksUnder(CLASS_ARCHIVES, files).isEmpty()
        && memory.container() >= SMALL_CONTAINER_MB
        && memory.heap() < MAX_ARCHIVE_HEAP_MB) {
      code.append("archive=%s/$( %s).jsa; ".formatted(CLASS_ARCHIVES, ARCHIVE_NAME));
      code.append("[ -f $archive ] || archive=; ");
    }
    return code.toString();
  }

  /** YARN puts the command between double quotes. This has shell code pass those unchanged. */
  private static String quoted(String code) {
    return code.replace("\"", "\\\"").replace("$", "\\$");
  }

  private static List<String> command(Class<?> main, ContainerMemory memory) {
    String logs = ApplicationConstants.LOG_DIR_EXPANSION_VAR;
    boolean small = memory.container() < SMALL_CONTAINER_MB;
    int reserve = Math.max(MIN_RESERVE_MB, Math.min(MAX_RESERVE_MB, memory.container() / 8));
    return List.of(
        // Each arena after the first reserves 64 MiB. It is set here because the NodeManager would
        // append to a variable of the environment.
        "MALLOC_ARENA_MAX=" + (small ? 1 : 2),
        quoted("exec \"$JAVA_HOME/bin/java\" ${archive:+-XX:SharedArchiveFile=$archive}"),
        // Start with the full heap: growing it takes full collections, and saves no memory.
        "-Xms" + memory.heap() + "m -Xmx" + memory.heap() + "m",
        "-XX:MaxDirectMemorySize=" + (memory.network() + memory.offHeap()) + "m",
        // By default these two reserve 1.2 GiB, which YARN's virtual-memory check counts.
        "-XX:CompressedClassSpaceSize=" + reserve + "m -XX:ReservedCodeCacheSize=" + reserve + "m",
        memory.heap() < PARALLEL_GC_HEAP_MB ? "-XX:+UseSerialGC" : "-XX:+UseParallelGC",
        // The compression libraries pin arrays, which can otherwise fail an allocation that would
        // fit. Java 25 has neither the fault nor the option. Telling it to ignore unknown options
        // would hide the user's typos too.
        "$(grep -Eqs '^JAVA_VERSION=.(1[7-9]|2[0-4])' \"$JAVA_HOME/release\""
            + " && echo -XX:+UnlockDiagnosticVMOptions -XX:GCLockerRetryAllocationCount=100)",
        String.join(" ", MODULE_OPTIONS),
        "-Dsun.misc.unsafe.memory.access=allow",
        // Tasks need deep stacks for nested recipes and objects. A driver mostly waits, and
        // optimizing its start-up code took half of its CPU time.
        main == ExecutorMain.class ? (small ? "-Xss2m" : "-Xss4m") : "-XX:TieredStopAtLevel=1",
        "-XX:-UsePerfData -Djava.io.tmpdir=tmp",
        "-Dlog4j.configuration=file:" + LOGGING_FILE,
        "'-Dbobbin.log.dir=" + logs + "'",
        "@" + ARGUMENTS_FILE,
        main.getName(),
        Integer.toString(memory.container()),
        ">'" + logs + "/stdout' 2>'" + logs + "/stderr'");
  }

  /** The site's libraries come last, so that a Hadoop among them cannot displace Bobbin's. */
  private static String classPath(List<LaunchPlan.Shipped> files, Configuration conf) {
    return Stream.of(
            linksUnder(JARS, files),
            // Hadoop looks for ssl-server.xml and ssl-client.xml on the class path: among --files,
            // or else the node's.
            Settings.TLS.get(conf) ? ".:$HADOOP_CONF_DIR" : "",
            linksUnder(SITE_JARS, files),
            Settings.CLASS_PATH_ON_NODES.get(conf))
        .filter(part -> !part.isEmpty())
        .collect(joining(":"));
  }

  private static String linksUnder(String folder, List<LaunchPlan.Shipped> files) {
    return files.stream()
        .map(LaunchPlan.Shipped::link)
        .filter(link -> link.startsWith(folder))
        .collect(joining(":"));
  }
}
