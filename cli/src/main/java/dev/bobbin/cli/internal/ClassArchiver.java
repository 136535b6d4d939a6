package dev.bobbin.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.joining;

import dev.bobbin.job.internal.yarn.JvmLaunch;
import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.hadoop.fs.FileUtil;

/**
 * Fills a {@link ClassCache}, which is its working directory. Its argument is Bobbin's home, and
 * its input the classes that the command has loaded. It tries once for each cache.
 */
final class ClassArchiver {
  private static final String JAVA_HOME = System.getProperty("java.home");
  static final String JAVA = JAVA_HOME + "/bin/java";

  /** How many caches a user keeps: one for each JDK and release, with a cluster and without. */
  private static final int MAX_CACHES = 4;

  private static final Pattern CACHE_NAME = Pattern.compile("bobbin-[0-9]+-[0-9]+(-cluster)?");

  /** The classes that containers load and the command does not. */
  private static final Pattern IN_CONTAINERS =
      Pattern.compile(
          "(dev/bobbin/(?!shaded/)|com/esotericsoftware/kryo/"
              + "|org/apache/hadoop/yarn/(client/api/impl/(AMRM|NM)|api/protocolrecords/|proto/YarnServiceProtos))"
              + ".*\\.class");

  private final Home home;
  private final Path cache = Path.of("").toAbsolutePath();
  private final Path work = cache.resolve("work");

  private ClassArchiver(Home home) {
    this.home = home;
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    ClassArchiver archiver = new ClassArchiver(new Home(Path.of(args[0])));
    Path tried = Path.of("tried");
    try (FileChannel lock = FileChannel.open(Path.of("lock"), CREATE, WRITE)) {
      if (lock.tryLock() != null && !Files.exists(tried)) {
        try {
          deleteCachesBeside(archiver.cache);
          archiver.archive(new String(System.in.readAllBytes(), UTF_8));
        } finally {
          FileUtil.fullyDelete(archiver.work.toFile());
          Files.createFile(tried);
        }
      }
    }
  }

  /** Deletes only what looks like a cache: a link may have put them among the user's own files. */
  static void deleteCachesBeside(Path cache) throws IOException {
    try (Stream<Path> caches = Files.list(cache.resolve(".."))) {
      caches
          .filter(other -> Files.isDirectory(other, NOFOLLOW_LINKS))
          .map(Path::toFile)
          .filter(other -> CACHE_NAME.matcher(other.getName()).matches())
          .filter(other -> !other.getName().equals(cache.toFile().getName()))
          .sorted(comparingLong(File::lastModified).reversed())
          .skip(MAX_CACHES - 1)
          .forEach(FileUtil::fullyDelete);
    }
  }

  private void archive(String loaded) throws IOException, InterruptedException {
    FileUtil.fullyDelete(work.toFile());
    // Containers know the JARs by relative paths, which the archive must have too.
    Path link = work.resolve(JvmLaunch.BOBBIN_JARS);
    Files.createDirectories(link.getParent());
    Files.createSymbolicLink(link, home.containerFolder());
    // The JVM was still writing, so the last line may be cut. Ids would tie lines to one another.
    List<String> classes =
        loaded
            .substring(0, loaded.lastIndexOf('\n') + 1)
            .lines()
            .filter(line -> !line.contains(" source: "))
            .map(line -> line.replaceFirst(" id: [0-9]+$", ""))
            .toList();
    List<String> commandOptions =
        List.of(
            "--add-opens=java.base/java.lang=ALL-UNNAMED", "--enable-native-access=ALL-UNNAMED");
    String commandPath =
        Stream.of(System.getProperty("java.class.path").split(":"))
            .takeWhile(entry -> entry.startsWith(home.root() + "/lib/"))
            .collect(joining(":"));
    Path command = dump("command", commandPath, commandOptions, classes);
    Files.move(command, cache.resolve(ClassCache.COMMAND_ARCHIVE), ATOMIC_MOVE);
    archiveForContainers(classes);
  }

  private void archiveForContainers(List<String> commandClasses)
      throws IOException, InterruptedException {
    Set<String> classes = new LinkedHashSet<>(commandClasses);
    List<String> classPath = new ArrayList<>();
    for (Path jar : home.containerJars()) {
      classPath.add(JvmLaunch.BOBBIN_JARS + "/" + jar.getFileName());
      try (ZipFile zip = new ZipFile(jar.toFile())) {
        zip.stream()
            .map(ZipEntry::getName)
            .filter(IN_CONTAINERS.asMatchPredicate())
            .forEach(name -> classes.add(name.substring(0, name.lastIndexOf('.'))));
      }
    }
    String name = run(List.of("bash", "-c", JvmLaunch.ARCHIVE_NAME)).strip() + ".jsa";
    Path archive =
        dump("containers", String.join(":", classPath), JvmLaunch.MODULE_OPTIONS, classes);
    Path folder = Files.createDirectories(cache.resolve(ClassCache.CONTAINER_ARCHIVES));
    Files.move(archive, folder.resolve(name), ATOMIC_MOVE);
  }

  private Path dump(String name, String classPath, List<String> options, Collection<String> classes)
      throws IOException, InterruptedException {
    Files.write(work.resolve("classes"), classes);
    List<String> command = new ArrayList<>(List.of(JAVA, "-Xshare:dump", "-XX:-UsePerfData"));
    command.addAll(options);
    command.addAll(List.of("-XX:SharedClassListFile=classes", "-XX:SharedArchiveFile=" + name));
    command.addAll(List.of("-cp", classPath));
    run(command);
    // A JVM does not check an archive's contents, so a crash must not leave a part of one.
    try (FileChannel archive = FileChannel.open(work.resolve(name))) {
      archive.force(true);
    }
    return work.resolve(name);
  }

  private String run(List<String> command) throws IOException, InterruptedException {
    ProcessBuilder builder = new ProcessBuilder(command).directory(work.toFile());
    builder.environment().put("JAVA_HOME", JAVA_HOME);
    Process process = builder.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    if (process.waitFor() != 0) {
      throw new IOException(String.join(" ", command) + " failed:\n" + output);
    }
    return output;
  }
}
