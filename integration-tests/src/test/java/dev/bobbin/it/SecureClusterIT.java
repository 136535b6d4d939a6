package dev.bobbin.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bobbin.protocol.testing.Certificate;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Kerberos for YARN and HDFS, and TLS for Bobbin. Containers have tokens and no ticket. */
@Tag("cluster")
class SecureClusterIT {
  private static final int NODE = 5;
  private static final String DAEMON = "hadoop/localhost@EXAMPLE.COM";
  private static final String SUBMITTER = "submitter@EXAMPLE.COM";

  @Test
  void aJobReadsAndWritesHdfsWithDelegationTokens(@TempDir Path folder) throws Exception {
    try (Daemons daemons = new Daemons()) {
      Path keytab = startKdc(daemons);
      Hdfs hdfs = startHdfs(daemons, keytab);
      Daemons.openToAll(folder);
      makeHome(daemons, keytab);
      Map<String, String> keys = Certificate.create(folder.resolve("keys"), "node" + NODE).files();
      daemons.configure("ssl-server.xml", keys);
      daemons.configure("ssl-client.xml", keys);
      Map<String, String> settings =
          new HashMap<>(
              Map.of("bobbin.tls", "true", "bobbin.home-on-nodes", "", "bobbin.executors", "1"));
      for (String daemon : List.of("yarn.resourcemanager.", "yarn.nodemanager.")) {
        settings.put(daemon + "principal", DAEMON);
        settings.put(daemon + "keytab", keytab.toString());
      }
      Bobbin stranger = new Bobbin(daemons.environment());
      new RealCluster(daemons, hdfs, List.of(NODE), settings);
      Bobbin submitter =
          stranger.with("KRB5PRINCIPAL", SUBMITTER).with("KRB5KEYTAB", keytab.toString());
      URI words = Files.writeString(folder.resolve("words"), "b a\na\n").toUri();

      submitter.succeeds("run", "sort", words, "--out", "sorted");

      assertThat(submitter.succeeds("run", "wordcount", "sorted").lines())
          .containsExactlyInAnyOrder("a\t2", "b\t1");
      assertThat(stranger.start("run", "wordcount", "/sorted").exitsWith(2).err())
          .contains("KERBEROS")
          .doesNotContain("\tat ");
      assertThat(Bobbin.read(daemons.log("rm"))).contains("HDFS_DELEGATION_TOKEN");
    }
  }

  private static void makeHome(Daemons daemons, Path keytab)
      throws IOException, InterruptedException {
    String home = "/user/submitter";
    Map<String, String> login = Map.of("KRB5PRINCIPAL", DAEMON, "KRB5KEYTAB", keytab.toString());
    for (String command : List.of("-mkdir -p " + home, "-chown submitter " + home)) {
      List<String> words = new ArrayList<>(List.of("org.apache.hadoop.fs.FsShell"));
      words.addAll(List.of(command.split(" ")));
      assertThat(daemons.startWith("shell", login, words.toArray()).waitFor())
          .as("see %s", daemons.log("shell"))
          .isZero();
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
    daemons.awaitLog("kdc", "Standalone MiniKdc Running");
    return keytab;
  }

  private static Hdfs startHdfs(Daemons daemons, Path keytab)
      throws IOException, InterruptedException {
    Map<String, String> site = new HashMap<>();
    for (String daemon : List.of("dfs.namenode.", "dfs.datanode.")) {
      site.put(daemon + "kerberos.principal", DAEMON);
      site.put(daemon + "keytab.file", keytab.toString());
    }
    site.put("dfs.datanode.hostname", "localhost");
    site.put("dfs.web.authentication.kerberos.principal", "HTTP/localhost@EXAMPLE.COM");
    site.put("dfs.block.access.token.enable", "true");
    site.put("ignore.secure.ports.for.testing", "true");
    return new Hdfs(daemons, Map.of("hadoop.security.authentication", "kerberos"), site);
  }
}
