package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.freePort;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.bobbin.protocol.testing.Certificate;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Kerberos for YARN and HDFS, and TLS for Bobbin. Containers have tokens and no ticket. */
@Tag("heavy")
class SecureClusterIT {
  private static final int NODE = 5;
  private static final String DAEMON = "hadoop/localhost@EXAMPLE.COM";
  private static final String SUBMITTER = "submitter@EXAMPLE.COM";

  @Test
  void aJobReadsAndWritesHdfsWithDelegationTokens(@TempDir Path folder) throws Exception {
    try (Daemons daemons = new Daemons()) {
      Path keytab = startKdc(daemons);
      startHdfs(daemons, keytab);
      Map<String, String> keys = Certificate.create(folder.resolve("keys"), "node" + NODE).files();
      daemons.configure("ssl-server.xml", keys);
      daemons.configure("ssl-client.xml", keys);
      Map<String, String> settings =
          new HashMap<>(
              Map.of(
                  "bobbin.tls",
                  "true",
                  "bobbin.staging-dir",
                  "/staging",
                  "bobbin.home-on-nodes",
                  "",
                  "bobbin.executors",
                  "1"));
      for (String daemon : List.of("yarn.resourcemanager.", "yarn.nodemanager.")) {
        settings.put(daemon + "principal", DAEMON);
        settings.put(daemon + "keytab", keytab.toString());
      }
      Bobbin stranger = new RealCluster(daemons, List.of(NODE), settings).bobbin();
      Map<String, String> login = new HashMap<>(stranger.environment());
      login.putAll(Map.of("KRB5PRINCIPAL", SUBMITTER, "KRB5KEYTAB", keytab.toString()));
      Bobbin submitter = new Bobbin(login);
      URI words = Files.writeString(folder.resolve("words"), "b a\na\n").toUri();

      submitter.succeeds("run", "sort", words, "--out", "/sorted");

      assertThat(submitter.succeeds("run", "wordcount", "/sorted").lines())
          .containsExactlyInAnyOrder("a\t2", "b\t1");
      assertThat(stranger.start("run", "wordcount", "/sorted").exitsWith(2).err())
          .contains("KERBEROS")
          .doesNotContain("\tat ");
      assertThat(Bobbin.read(daemons.log("rm"))).contains("HDFS_DELEGATION_TOKEN");
    }
  }

  private static Path startKdc(Daemons daemons) throws IOException {
    Path keytab = daemons.folder().resolve("keytab");
    Path settings =
        Files.writeString(
            daemons.folder().resolve("kdc.properties"), "kdc.bind.address=localhost\n");
    daemons.start(
        "kdc",
        "org.apache.hadoop.minikdc.MiniKdc",
        daemons.folder(),
        settings,
        keytab,
        "hadoop/localhost",
        "HTTP/localhost",
        "submitter");
    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(
            () ->
                assertThat(Bobbin.read(daemons.log("kdc"))).contains("Standalone MiniKdc Running"));
    return keytab;
  }

  private static void startHdfs(Daemons daemons, Path keytab)
      throws IOException, InterruptedException {
    int port = freePort();
    int dataPort = freePort();
    daemons.configure(
        "core-site.xml",
        Map.of(
            "hadoop.security.authentication",
            "kerberos",
            "fs.defaultFS",
            "hdfs://localhost:" + port,
            "hadoop.tmp.dir",
            daemons.folder().resolve("hdfs").toString()));
    Map<String, String> site = new HashMap<>();
    for (String daemon : List.of("dfs.namenode.", "dfs.datanode.")) {
      site.put(daemon + "kerberos.principal", DAEMON);
      site.put(daemon + "keytab.file", keytab.toString());
    }
    for (String address :
        List.of("namenode.http-address", "datanode.http.address", "datanode.ipc.address")) {
      site.put("dfs." + address, "localhost:0");
    }
    site.put("dfs.datanode.address", "localhost:" + dataPort);
    site.put("dfs.datanode.hostname", "localhost");
    site.put("dfs.web.authentication.kerberos.principal", "HTTP/localhost@EXAMPLE.COM");
    site.put("dfs.block.access.token.enable", "true");
    site.put("dfs.permissions.enabled", "false");
    site.put("dfs.replication", "1");
    site.put("ignore.secure.ports.for.testing", "true");
    daemons.configure("hdfs-site.xml", site);
    // Maven's JARs lack the pages, whose folders must exist.
    for (String pages : List.of("hdfs", "datanode")) {
      Files.createDirectories(daemons.confDir().resolve("webapps").resolve(pages));
    }
    String nameNode = "org.apache.hadoop.hdfs.server.namenode.NameNode";
    assertThat(daemons.start("namenode", nameNode, "-format").waitFor())
        .as("see %s", daemons.log("namenode"))
        .isZero();
    daemons.start("namenode", nameNode);
    daemons.start("datanode", "org.apache.hadoop.hdfs.server.datanode.DataNode");
    daemons.awaitPort("namenode", "127.0.0.1", port);
    await()
        .atMost(Duration.ofMinutes(2))
        .until(
            () -> Bobbin.read(daemons.log("datanode")).contains("successfully registered with NN"));
  }
}
