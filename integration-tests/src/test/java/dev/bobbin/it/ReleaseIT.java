package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.fileNamesUnder;
import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static java.time.ZoneOffset.UTC;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.internal.Release;
import dev.bobbin.testing.BobbinCluster;
import dev.bobbin.testing.BobbinExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The tarball and the libraries, as someone gets them who has no checkout. */
class ReleaseIT {
  @TempDir static Path folder;
  private static Path home;

  @BeforeAll
  static void unpack() throws Exception {
    Path place = Files.createDirectory(folder.resolve("my programs é"));
    start(
            place,
            "tar",
            "xzf",
            Bobbin.CHECKOUT.resolve("cli/target/bobbin-" + Release.VERSION + ".tar.gz"))
        .exitsWith(0);
    home = place.resolve("bobbin-" + Release.VERSION);
  }

  @Test
  void theReadmesJobPrintsTheTopTenAndLeavesNothing(@TempDir Path temporary) throws Exception {
    Path page = folder.resolve("out.html");

    Bobbin.Run run =
        Bobbin.withoutCluster(temporary)
            .from(home)
            .succeeds(
                "run",
                "pagerank",
                home.resolve("examples/data/debian-java-depends.tsv"),
                "--report",
                page,
                "--conf",
                "bobbin.executor.memroy=1g");

    assertThat(run.lines())
        .hasSize(10)
        .first()
        .asString()
        .startsWith("libcommons-parent-java\t0.0248109");
    assertThat(run.err())
        .contains(
            "round 10",
            "Succeeded",
            "Storage page: http://localhost:",
            "bobbin.executor.memroy is not a setting",
            "Did you mean bobbin.executor.memory?")
        .doesNotContain("INFO", "WARN", "log4j", "SLF4J", "Advice", "Building");
    assertThat(page)
        .content()
        .contains("\"state\":\"SUCCEEDED\"", "\"name\":\"round 10\"", "\"largestPartition\"");
    Bobbin.assertNothingLeftOf(temporary);
  }

  @Test
  @ExtendWith({BobbinExtension.class, NothingLeft.class})
  void aProjectOfItsOwnIsBuiltTestedAndSubmitted(BobbinCluster cluster) throws Exception {
    Path project = home.resolve("examples/starter");
    Path cache = cacheWithoutBobbin();
    maven(project, cache, "package", "-DargLine=-XX:TieredStopAtLevel=1").exitsWith(0);
    assertThat(project.resolve("target/surefire-reports/com.example.SquaresTest.txt"))
        .content()
        .contains("Tests run: 1, Failures: 0, Errors: 0, Skipped: 0");
    assertThat(project.resolve("target/surefire-reports/TEST-com.example.SquaresTest.xml"))
        .content()
        .as("its class path")
        .contains("bobbin-runtime-")
        .doesNotContainPattern(
            "bobbin-(protocol|driver|executor|aux)|/(netty|protobuf|gson|assertj|jqwik|awaitility)[\\w.-]*\\.jar");

    assertThat(
            Bobbin.on(cluster)
                .from(home)
                .succeeds(
                    "submit",
                    project.resolve("target/squares-1.jar"),
                    "--class",
                    "com.example.Squares",
                    "--executors",
                    1,
                    "--conf",
                    "bobbin.home-on-nodes=",
                    "--",
                    4)
                .lines())
        .containsExactly("0", "1", "4", "9");
  }

  @Test
  void aCopyOfTheStarterUsesTheReleaseThatItNamesWhateverIsCached() throws Exception {
    Path project = copyOfStarter();
    Path cache = cacheWithoutBobbin();
    assertThat(
            maven(project, cache, "compile", "-Dbobbin.release=" + otherRelease())
                .exitsWith(1)
                .out())
        .contains("package dev.bobbin.job does not exist");
    markInstalled(cache);

    maven(project, cache, "compile", "-Dbobbin.release=" + home).exitsWith(0);

    assertThat(project.resolve("target/classes/com/example/Squares.class")).exists();
    assertThat(maven(project, cache, "compile").exitsWith(1).out())
        .contains("Set bobbin.release in pom.xml");
  }

  @Test
  void theLibrariesHaveSourcesAndJavadocAndContainersGetNoMoreThanTheyNeed() throws IOException {
    assertThat(entries("runtime", "-sources"))
        .contains(
            "dev/bobbin/job/Job.java",
            "dev/bobbin/block/BlockId.java",
            "dev/bobbin/codec/Codecs.java");
    assertThat(entries("runtime", "-javadoc"))
        .contains("dev/bobbin/job/Job.html", "dev/bobbin/block/BlockId.html")
        .noneMatch(name -> name.contains("/internal/"));
    assertThat(entries("testing", "-sources")).contains("dev/bobbin/testing/BobbinCluster.java");
    assertThat(entries("testing", "-javadoc")).contains("dev/bobbin/testing/BobbinCluster.html");
    assertThat(entries("runtime", ""))
        .filteredOn(name -> name.matches("META-INF/services/.+"))
        .containsExactly("META-INF/services/dev.bobbin.storage.BlockManager$Provider");
    assertThat(entries("runtime", ""))
        .filteredOn(name -> name.endsWith(".class"))
        .isNotEmpty()
        .allMatch(name -> name.startsWith("dev/bobbin/"));
    assertThat(fileNamesUnder(home.resolve("lib/container")))
        .contains("bobbin-runtime.jar")
        .noneMatch(
            name -> name.matches(".*(junit|minicluster|picocli|netty|protobuf|gson|bcp|cli\\.).*"));
  }

  /** Returns a Maven cache that shares the build's own, except for what is Bobbin's. */
  private static Path cacheWithoutBobbin() throws IOException {
    Path own = Path.of(System.getProperty("maven.repository"));
    Path cache = Files.createTempDirectory(folder, "cache");
    linkAllBut("dev", own, cache);
    linkAllBut("bobbin", own.resolve("dev"), Files.createDirectory(cache.resolve("dev")));
    return cache;
  }

  private static void linkAllBut(String name, Path from, Path to) throws IOException {
    if (Files.exists(from)) {
      try (Stream<Path> entries = Files.list(from)) {
        for (Path entry : entries.filter(each -> !each.endsWith(name)).toList()) {
          Files.createSymbolicLink(to.resolve(entry.getFileName()), entry);
        }
      }
    }
  }

  private static Path copyOfStarter() throws IOException {
    Path copy = Files.createTempDirectory(folder, "project");
    for (String name : List.of("pom.xml", "src/main/java/com/example/Squares.java")) {
      Files.createDirectories(copy.resolve(name).getParent());
      Files.copy(home.resolve("examples/starter").resolve(name), copy.resolve(name));
    }
    return copy;
  }

  /** Returns the libraries of a tarball that was built at another time, with an empty runtime. */
  private static Path otherRelease() throws IOException {
    Path other = Files.createTempDirectory(folder, "release");
    for (Path file : filesUnder(home.resolve("repository"))) {
      String name = restamped(home.relativize(file).toString());
      Path copy = other.resolve(name);
      Files.createDirectories(copy.getParent());
      if (name.endsWith(".xml")) {
        Files.writeString(copy, restamped(Files.readString(file)));
      } else if (name.matches(".*bobbin-runtime.*\\.jar")) {
        new ZipOutputStream(Files.newOutputStream(copy)).close();
      } else if (!name.endsWith(".sha1")) {
        Files.copy(file, copy);
      }
    }
    return other;
  }

  private static String restamped(String text) {
    return text.replaceAll("\\d{8}\\.\\d{6}", "29990101.000000");
  }

  /** Marks the cached runtime as {@code mvn install} would if it ran now. */
  private static void markInstalled(Path cache) throws IOException {
    Files.writeString(
        cache.resolve("dev/bobbin/bobbin-runtime/" + Release.VERSION + "/maven-metadata-local.xml"),
        """
        <metadata><versioning>
          <snapshot><localCopy>true</localCopy></snapshot>
          <lastUpdated>%s</lastUpdated>
        </versioning></metadata>
        """
            .formatted(
                DateTimeFormatter.ofPattern("yyyyMMddHHmmss").format(ZonedDateTime.now(UTC))));
  }

  private static List<String> entries(String module, String classifier) throws IOException {
    Path place = home.resolve("repository/dev/bobbin/bobbin-" + module).resolve(Release.VERSION);
    String pom =
        fileNamesUnder(place).stream()
            .filter(name -> name.endsWith(".pom"))
            .findAny()
            .orElseThrow();
    try (ZipFile jar =
        new ZipFile(place.resolve(pom.replace(".pom", classifier + ".jar")).toFile())) {
      return jar.stream().map(ZipEntry::getName).toList();
    }
  }

  private static Bobbin.Run maven(Path project, Path cache, String... arguments)
      throws IOException {
    return start(
        project,
        Stream.concat(
                Stream.of(
                    Bobbin.CHECKOUT.resolve("mvnw"), "-B", "-ntp", "-Dmaven.repo.local=" + cache),
                Stream.of(arguments))
            .toArray());
  }

  private static Bobbin.Run start(Path directory, Object... command) throws IOException {
    Path log = Files.createTempFile(folder, "command", ".log");
    ProcessBuilder builder =
        new ProcessBuilder(Stream.of(command).map(String::valueOf).toList())
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    builder.environment().put("MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    return new Bobbin.Run(builder.start(), log, log);
  }
}
