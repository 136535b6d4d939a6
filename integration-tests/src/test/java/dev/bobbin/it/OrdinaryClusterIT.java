package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.filesUnder;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.it.jobs.EndlessJob;
import dev.bobbin.it.jobs.Gates;
import dev.bobbin.it.jobs.Gates.Gate;
import dev.bobbin.it.jobs.ProbeJob;
import dev.bobbin.it.jobs.SiteClasses;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Jobs of users who are neither root nor the daemons' user, on HDFS with permissions. */
@Tag("cluster")
@Order(RealCluster.LAST)
@ExtendWith(RealCluster.Shared.class)
class OrdinaryClusterIT {
  private final RealCluster cluster;
  @TempDir Path folder;

  OrdinaryClusterIT(RealCluster cluster) {
    this.cluster = cluster;
  }

  @Test
  void theReadmesPageRankRunsFromHdfsToHdfsAtASiteThatListsClassesWeLack() throws Exception {
    try (FileSystem files = cluster.hdfs.as("alice")) {
      files.copyFromLocalFile(
          new org.apache.hadoop.fs.Path(PlainPageRank.DEBIAN.toUri()), path("edges.tsv"));
      write("alice", "ranks/part-00099", "stale\t1\n");
      files.setPermission(path("edges.tsv"), new FsPermission("600"));

      Bobbin.Run run =
          cluster
              .bobbin()
              .succeeds(
                  "run",
                  "pagerank",
                  "edges.tsv",
                  "--out",
                  "ranks",
                  "--overwrite",
                  "--conf",
                  "bobbin.home-on-nodes=",
                  "--conf",
                  "net.topology.node.switch.mapping.impl=com.example.VendorTopology");

      PlainPageRank.assertRanks(
          Hdfs.parts(files, "ranks"), PlainPageRank.linksOf(PlainPageRank.DEBIAN), 10);
      assertThat(files.globStatus(path("{ranks,ranks/*}")))
          .extracting(FileStatus::getOwner)
          .hasSizeGreaterThan(2)
          .containsOnly("alice");
      assertThat(run.err()).containsOnlyOnce("Racks are not known").contains(" 0 run again");

      FileStatus[] jars = files.listStatus(path(".bobbin/jars-alice"));
      assertThat(jars).filteredOn(jar -> jar.getPath().getName().endsWith(".jar")).hasSize(1);
      String inCaches = "file:" + cluster.daemons.folder() + "/*/?/usercache/alice/filecache/*/";
      for (FileStatus jar : jars) {
        assertThat(
                FileSystem.getLocal(files.getConf())
                    .globStatus(path(inCaches + jar.getPath().getName())))
            .isNotEmpty();
      }
    }
  }

  @Test
  void whatCannotWorkIsRefusedByNameBeforeAJobStarts() throws Exception {
    write("alice", "logs/a.txt", "a");
    write("alice", "logs/b.lzo", "b");

    assertThat(cluster.bobbin().start("run", "sort", "logs").exitsWith(2).err())
        .contains("logs/b.lzo", RealCluster.MISSING_CODEC, "HADOOP_CLASSPATH");
    Bobbin homeless = cluster.bobbin().as("carol");
    String input = "/user/alice/logs/a.txt";
    assertThat(homeless.start("run", "sort", input, "--out", "/user/alice/x").exitsWith(2).err())
        .contains("Permission denied: user=carol");
    assertThat(homeless.start("run", "sort", input).exitsWith(1).err())
        .contains("staging folder in", "/user/carol", "bobbin.staging-dir")
        .doesNotContain("Submitted");
  }

  @Test
  void aFolderForJarsThatAnotherUserHasMadeIsNotUsed() throws Exception {
    write("alice", "letters", "b\na\n");
    try (FileSystem files = cluster.hdfs.as("bob")) {
      files.mkdirs(path("shared/jars-alice"));
      files.setPermission(path("shared"), new FsPermission("1777"));
    }

    Bobbin.Run run =
        cluster
            .bobbin()
            .succeeds(
                "run",
                "sort",
                "letters",
                "--executors",
                1,
                "--conf",
                "bobbin.home-on-nodes=",
                "--conf",
                "bobbin.staging-dir=/user/bob/shared");

    assertThat(run.lines()).containsExactly("a", "b");
    assertThat(run.err()).contains("for this job alone", "/user/bob/shared/jars-alice");
  }

  @Test
  void aJobActsAsItsUserAndCannotReadAnothersStaging() throws Exception {
    GatedRun alices = new GatedRun(cluster, 1, folder);
    String staging = "/user/alice/.bobbin/" + alices.said("Submitted ");
    alices.runUpTo(Gate.START, 1);
    write("bob", "text", "one\ntwo\n");

    List<String> facts =
        cluster
            .bobbin()
            .as("bob")
            .submit(
                ProbeJob.class,
                "--executors",
                1,
                "--out",
                "copy",
                "--",
                "text",
                "/user/alice",
                staging)
            .exitsWith(0)
            .lines();

    assertThat(facts)
        .contains(
            "driver is bob", "task is bob", "may list /user/alice", "may not list " + staging);
    try (FileSystem files = cluster.hdfs.as("bob")) {
      assertThat(Hdfs.parts(files, "copy")).isEqualTo("one\ntwo\n");
      assertThat(Hdfs.read(files, path(ProbeJob.SIDE_FILE))).isEqualTo("set by the driver 1");
    }
  }

  @Test
  void anExecutorStartsNearItsInputWithAllTheMemoryThatYarnGrants() throws Exception {
    write("alice", "near", "text\n");

    Bobbin.Run run =
        cluster
            .bobbin()
            .submit(ProbeJob.class, "--executors", 1, "--executor-memory", "257m", "--", "near")
            .exitsWith(0);

    assertThat(run.lines()).contains("task on " + Hdfs.HOST);
    // Of the 384 MiB that YARN rounds to; 257 would give 105.
    assertThat(Integer.parseInt(fact(run, "heap "))).isBetween(200, 224);
    String attempt =
        "appattempt" + run.err().replaceFirst("(?s).*Submitted application(\\S+).*", "$1");
    assertThat(Bobbin.read(cluster.daemons.log("rm")).lines())
        .as("it was asked for, and not by luck")
        .anyMatch(line -> line.contains(attempt) && line.contains("type=NODE_LOCAL"));
  }

  @Test
  void aJobKeepsToItsLabelAndPortsAndCarriesItsTagsAndPriority() throws Exception {
    cluster.label(4);
    GatedRun job =
        new GatedRun(
            cluster,
            1,
            folder,
            "--node-label",
            RealCluster.LABEL,
            "--tags",
            "nightly,etl",
            "--priority",
            7);
    List<Gates.Visit> tasks = job.runUpTo(Gate.LOAD, 1);

    assertThat(List.of(job.driver(), tasks.get(0))).extracting(Gates.Visit::node).containsOnly(4);
    ApplicationReport report = cluster.reportOf(job.said("Submitted "));
    assertThat(report.getApplicationTags()).containsExactlyInAnyOrder("nightly", "etl");
    assertThat(report.getPriority().getPriority()).isEqualTo(7);
    assertThat(List.of(report.getRpcPort(), URI.create(report.getOriginalTrackingUrl()).getPort()))
        .allMatch(port -> port >= RealCluster.FIRST_PORT && port <= RealCluster.LAST_PORT);
    job.finish();
    assertThat(cluster.bobbin().succeeds("doctor", "--node-label", RealCluster.LABEL).lines())
        .containsExactly(
            "Spark is served on port 7337 with no authentication.",
            "1 of 1 running nodes are healthy.");
    assertThat(
            cluster
                .bobbin()
                .submit(
                    EndlessJob.class,
                    "--node-label",
                    RealCluster.LABEL,
                    "--conf",
                    "bobbin.service.name=absent")
                .exitsWith(1)
                .err())
        .as("nodes without the label are no reason to wait")
        .contains("No node can run an executor");
  }

  @Test
  void nodesThatLackTheServiceOrCannotLaunchAreAvoidedAndTheWaitIsShown() throws Exception {
    GatedRun job = new GatedRun(cluster, 1, folder, "--executors", 3);
    job.runUpTo(Gate.START, 1);
    int withoutService = job.driver().node();
    List<Integer> others = cluster.nodes.stream().filter(node -> node != withoutService).toList();
    cluster.killNodeManager(withoutService);
    cluster.startNode(withoutService, YarnConfiguration.NM_AUX_SERVICES + "=");
    cluster.restartNodeWith(
        others.get(0), YarnConfiguration.NM_ADMIN_USER_ENV + ".JAVA_HOME=/no/such/java");

    job.runUpTo(Gate.LOAD, 1);
    job.awaitNotice("1 of 3 run. Is there room in the queue? Nodes that the job avoids: 2.");

    assertThat(job.finish()).containsEntry("tasksRerun", 0L);
    assertThat(job.visits(Gate.MAP)).extracting(Gates.Visit::node).containsOnly(others.get(1));
    assertThat(job.err())
        .containsOnlyOnce("lack the service, such as node" + withoutService)
        .containsOnlyOnce("do not start, such as node" + others.get(0));
  }

  @Test
  void theSitesLibrariesReachTheCommandAndTheContainers() throws Exception {
    Path input = Daemons.openToAll(folder).resolve("words.b64");
    Files.write(input, Base64.getEncoder().encode("b a\na\n".getBytes(UTF_8)));
    // A whole Hadoop too, as `hadoop classpath` gives it.
    Bobbin bobbin =
        cluster
            .bobbin()
            .with("HADOOP_CLASSPATH", ":" + Bobbin.TEST_JAR + ":" + Daemons.HADOOP_JARS + "/*");
    List<Object> command =
        new ArrayList<>(List.of("run", "wordcount", "site:" + input, "--executors", 1));
    Map.of(
            "fs.site.impl", SiteClasses.Connector.class,
            "io.compression.codecs", SiteClasses.Base64Codec.class,
            "net.topology.node.switch.mapping.impl", SiteClasses.Topology.class)
        .forEach((key, type) -> command.addAll(List.of("--conf", key + "=" + type.getName())));

    assertThat(bobbin.succeeds(command.toArray()).lines()).containsExactly("a\t2", "b\t1");
    assertThat(filesUnder(cluster.daemons.folder()))
        .filteredOn(file -> file.endsWith("stdout"))
        .anyMatch(log -> Bobbin.read(log).contains(SiteClasses.Topology.ASKED));
    assertThat(cluster.bobbin().start(command.toArray()).exitsWith(2).err())
        .contains("Cannot load the file system of site:", "HADOOP_CLASSPATH");

    command.addAll(List.of("--jars", Bobbin.TEST_JAR, "--out", "site:" + folder.resolve("out")));
    assertThat(cluster.bobbin().start(command.toArray()).exitsWith(2).err())
        .contains("not known to rename files atomically");
  }

  @Test
  void librariesThatOnlyTheNodesHaveAreFoundThere() throws Exception {
    Path onNodes = Files.createDirectory(cluster.daemons.folder().resolve("site libraries"));
    Files.copy(Path.of(Bobbin.TEST_JAR), onNodes.resolve("codec.jar"));
    write("alice", "words.b64", Base64.getEncoder().encodeToString("a a".getBytes(UTF_8)));

    assertThat(
            cluster
                .bobbin()
                .succeeds(
                    "run",
                    "wordcount",
                    "words.b64",
                    "--executors",
                    1,
                    "--conf",
                    "io.compression.codecs=" + SiteClasses.Base64Codec.class.getName(),
                    "--conf",
                    "bobbin.classpath-on-nodes=$HADOOP_CONF_DIR/../site libraries/*")
                .lines())
        .containsExactly("a\t2");
  }

  private static String fact(Bobbin.Run run, String start) {
    return run.lines().stream()
        .filter(line -> line.startsWith(start))
        .findFirst()
        .orElseThrow()
        .substring(start.length());
  }

  private void write(String user, String file, String text) throws Exception {
    try (FileSystem files = cluster.hdfs.as(user)) {
      try (OutputStream out = files.create(path(file))) {
        out.write(text.getBytes(UTF_8));
      }
    }
  }

  private static org.apache.hadoop.fs.Path path(String text) {
    return new org.apache.hadoop.fs.Path(text);
  }
}
