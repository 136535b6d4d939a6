package dev.bobbin.it;

import static dev.bobbin.protocol.testing.Fixtures.freePort;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * A NameNode and a DataNode as processes, with permissions on. They are the default file system.
 */
final class Hdfs {
  /** The DataNode's, where all blocks are. */
  static final String HOST = "node3";

  private static final String SUPERUSER = "hdfs";
  private static final String NAME_NODE = "org.apache.hadoop.hdfs.server.namenode.NameNode";

  private final URI uri = URI.create("hdfs://localhost:" + freePort());

  /** The settings are added to {@code core-site.xml} and {@code hdfs-site.xml}. */
  Hdfs(Daemons daemons, Map<String, String> core, Map<String, String> hdfs)
      throws IOException, InterruptedException {
    Map<String, String> coreSite = new HashMap<>(core);
    coreSite.put("fs.defaultFS", uri.toString());
    coreSite.put("hadoop.tmp.dir", daemons.folder().resolve("hdfs").toString());
    coreSite.put("hadoop.user.group.static.mapping.overrides", "alice=users;bob=users;hdfs=");
    daemons.configure("core-site.xml", coreSite);
    Map<String, String> site = new HashMap<>();
    for (String address :
        List.of("namenode.http-address", "datanode.http.address", "datanode.ipc.address")) {
      site.put("dfs." + address, "localhost:0");
    }
    site.put("dfs.datanode.address", "localhost:" + freePort());
    site.put("dfs.datanode.hostname", HOST);
    site.put("dfs.replication", "1");
    site.putAll(hdfs);
    daemons.configure("hdfs-site.xml", site);
    // Maven's JARs lack the pages, whose folders must exist.
    for (String pages : List.of("hdfs", "datanode")) {
      Files.createDirectories(daemons.confDir().resolve("webapps").resolve(pages));
    }
    String user = "-DHADOOP_USER_NAME=" + SUPERUSER;
    assertThat(daemons.start("namenode", user, NAME_NODE, "-format").waitFor())
        .as("see %s", daemons.log("namenode"))
        .isZero();
    daemons.start("namenode", user, NAME_NODE);
    daemons.start("datanode", user, "org.apache.hadoop.hdfs.server.datanode.DataNode");
    daemons.awaitLog("datanode", "successfully registered with NN");
  }

  /** Starts one without Kerberos, in which {@code alice} and {@code bob} have homes. */
  static Hdfs withHomes(Daemons daemons, Map<String, String> core)
      throws IOException, InterruptedException {
    Hdfs hdfs = new Hdfs(daemons, core, Map.of());
    try (FileSystem files = hdfs.as(SUPERUSER)) {
      for (String user : List.of("alice", "bob")) {
        Path home = new Path("/user/" + user);
        files.mkdirs(home);
        files.setOwner(home, user, "users");
      }
    }
    return hdfs;
  }

  /** The caller closes it. */
  FileSystem as(String user) throws IOException, InterruptedException {
    return FileSystem.newInstance(uri, new Configuration(), user);
  }

  /** Returns an output folder's parts, joined in name order. */
  static String parts(FileSystem files, String folder) throws IOException {
    StringBuilder parts = new StringBuilder();
    for (FileStatus part : files.globStatus(new Path(folder, "part-*"))) {
      parts.append(read(files, part.getPath()));
    }
    return parts.toString();
  }

  static String read(FileSystem files, Path file) throws IOException {
    try (InputStream in = files.open(file)) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }
}
