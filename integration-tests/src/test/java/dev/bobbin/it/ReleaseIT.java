package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.fileNamesUnder;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.internal.Release;
import dev.bobbin.testing.BobbinCluster;
import dev.bobbin.testing.BobbinExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The tarball and the libraries, as someone gets them who has no checkout. */
class ReleaseIT {
  private static final List<String> INSTALLED = List.of("runtime", "cli", "testing");

  @TempDir static Path folder;
  private static Path home;

  @BeforeAll
  static void unpack() throws Exception {
    Path place = Files.createDirectory(folder.resolve("my programs é"));
    run(
        place,
        "tar",
        "xzf",
        Bobbin.CHECKOUT.resolve("cli/target/bobbin-" + Release.VERSION + ".tar.gz"));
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
    // What is not Bobbin's comes from the build's own repository.
    run(
        project,
        Bobbin.CHECKOUT.resolve("mvnw"),
        "-B",
        "-ntp",
        "package",
        "-DargLine=-XX:TieredStopAtLevel=1 --add-opens=java.base/java.lang=ALL-UNNAMED",
        "-Dmaven.repo.local=" + install(),
        "-Dmaven.repo.local.tail=" + System.getProperty("maven.repository"));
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
        .filteredOn(name -> name.endsWith(".class"))
        .isNotEmpty()
        .allMatch(name -> name.startsWith("dev/bobbin/"));
    assertThat(fileNamesUnder(home.resolve("lib/container")))
        .contains("bobbin-runtime.jar")
        .noneMatch(
            name -> name.matches(".*(junit|minicluster|picocli|netty|protobuf|gson|bcp|cli\\.).*"));
  }

  /**
   * Lays out a repository as {@code mvn install} does, without the modules that are inside the
   * runtime JAR: a project must not need them.
   */
  private static Path install() throws IOException {
    Path repository = folder.resolve("repository");
    install(repository, "parent", Bobbin.CHECKOUT.resolve("pom.xml"), ".pom");
    for (String module : INSTALLED) {
      install(repository, module, Bobbin.CHECKOUT.resolve(module).resolve("pom.xml"), ".pom");
      install(repository, module, jar(module, ""), ".jar");
    }
    return repository;
  }

  private static void install(Path repository, String module, Path file, String extension)
      throws IOException {
    Path place =
        Files.createDirectories(
            repository.resolve("dev/bobbin/bobbin-" + module).resolve(Release.VERSION));
    Files.copy(file, place.resolve("bobbin-" + module + "-" + Release.VERSION + extension));
  }

  private static Path jar(String module, String classifier) {
    return Bobbin.CHECKOUT.resolve(
        "%s/target/bobbin-%s-%s%s.jar".formatted(module, module, Release.VERSION, classifier));
  }

  private static List<String> entries(String module, String classifier) throws IOException {
    try (ZipFile jar = new ZipFile(jar(module, classifier).toFile())) {
      return jar.stream().map(ZipEntry::getName).toList();
    }
  }

  private static void run(Path directory, Object... command)
      throws IOException, InterruptedException {
    Path log = Files.createTempFile(folder, "command", ".log");
    ProcessBuilder builder =
        new ProcessBuilder(Stream.of(command).map(String::valueOf).toList())
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    builder.environment().put("MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    new Bobbin.Run(builder.start(), log, log).exitsWith(0);
  }
}
