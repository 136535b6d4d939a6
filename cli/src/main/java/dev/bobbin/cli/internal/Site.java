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
 * The cluster that a command is for, and what its files configure.
 *
 * @param libraries the site's own, from {@code HADOOP_CLASSPATH}
 * @param embedded whether there is none yet, so that the command has to start its own
 */
record Site(Home home, Configuration conf, SiteLibraries libraries, boolean embedded) {
  /** Throws {@link IllegalArgumentException} for whatever the user has to mend. */
  static Site ofThisProcess() throws IOException {
    Home home = Home.ofThisProcess();
    String hadoopConfDir = System.getenv().getOrDefault("HADOOP_CONF_DIR", "");
    // The class path has HADOOP_CONF_DIR, and these three classes name the files to read from it.
    HdfsConfiguration.init();
    Configuration conf = new YarnConfiguration(new JobConf());
    conf.addResource(home.conf("bobbin-site.xml").toUri().toURL());
    if (!hadoopConfDir.isEmpty()) {
      if (!Files.isRegularFile(Path.of(hadoopConfDir, "yarn-site.xml"))) {
        throw new IllegalArgumentException(
            "HADOOP_CONF_DIR is "
                + hadoopConfDir
                + ", which has no yarn-site.xml. Unset it to use the embedded cluster.");
      }
      conf.addResource("bobbin-site.xml");
    }
    return new Site(
        home,
        conf,
        SiteLibraries.of(System.getenv().getOrDefault("HADOOP_CLASSPATH", "")),
        hadoopConfDir.isEmpty());
  }

  /** For a command that makes no sense on a cluster of its own. */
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
