package dev.bobbin.cli.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * The cluster that a command talks to, with its configuration.
 *
 * @param libraries the site's libraries, from {@code HADOOP_CLASSPATH}
 * @param embedded whether no cluster is configured, so that the command must start its own
 */
record Site(Home home, Configuration conf, SiteLibraries libraries, boolean embedded) {
  /** Reads the environment, and throws {@link IllegalArgumentException} if the user must fix it. */
  static Site ofThisProcess() throws IOException {
    Home home = Home.ofThisProcess();
    String hadoopConfDir = System.getenv().getOrDefault("HADOOP_CONF_DIR", "");
    // Loading these three classes registers their site files, which are on the class path.
    HdfsConfiguration.init();
    Configuration conf = new YarnConfiguration(new JobConf());
    conf.addResource(home.conf("bobbin-site.xml").toUri().toURL());
    if (!hadoopConfDir.isEmpty()) {
      if (!Files.isRegularFile(Path.of(hadoopConfDir, "yarn-site.xml"))) {
        throw new IllegalArgumentException(
            "HADOOP_CONF_DIR is %s, which has no yarn-site.xml. Unset it to use the embedded cluster."
                .formatted(hadoopConfDir));
      }
      conf.addResource("bobbin-site.xml");
    }
    String classPath = System.getenv().getOrDefault("HADOOP_CLASSPATH", "");
    return new Site(home, conf, SiteLibraries.of(classPath), hadoopConfDir.isEmpty());
  }

  /** Returns the site for a command that needs an existing cluster, with its options applied. */
  static Site ofRunningCluster(CommonOptions options, Terminal terminal) throws IOException {
    Site site = ofThisProcess();
    if (site.embedded) {
      throw new IllegalArgumentException(
          "This command needs a cluster. Set HADOOP_CONF_DIR to the folder that has its yarn-site.xml.");
    }
    site.libraries.loadInto(site.conf, List.of());
    options.applyTo(site.conf, terminal);
    return site;
  }
}
