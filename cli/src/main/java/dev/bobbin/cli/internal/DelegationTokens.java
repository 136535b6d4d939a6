package dev.bobbin.cli.internal;

import dev.bobbin.job.internal.driver.UserPaths;
import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.client.util.YarnClientUtils;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Gets the tokens with which containers use file systems as the job's user, under Kerberos. */
final class DelegationTokens {
  private DelegationTokens() {}

  /**
   * Returns the user's tokens, plus new ones for the default file system and those of these paths.
   * YARN renews them.
   */
  static Credentials obtain(Configuration conf, List<Path> used) throws IOException {
    Credentials credentials = new Credentials();
    if (!UserGroupInformation.isSecurityEnabled()) {
      return credentials;
    }
    credentials.addAll(UserGroupInformation.getCurrentUser().getCredentials());
    String renewer = YarnClientUtils.getRmPrincipal(conf);
    if (renewer == null) {
      throw new IllegalArgumentException(
          "Kerberos is on, but " + YarnConfiguration.RM_PRINCIPAL + " is not set");
    }
    Set<FileSystem> fileSystems = new LinkedHashSet<>(List.of(FileSystem.get(conf)));
    for (Path path : used) {
      fileSystems.add(path.getFileSystem(conf));
    }
    for (String path : conf.getTrimmedStringCollection(MRJobConfig.JOB_NAMENODES)) {
      fileSystems.add(UserPaths.resolve(conf, path).getFileSystem(conf));
    }
    Collection<String> notRenewed =
        conf.getTrimmedStringCollection(MRJobConfig.JOB_NAMENODES_TOKEN_RENEWAL_EXCLUDE);
    for (FileSystem fileSystem : fileSystems) {
      // YARN renews no token whose renewer is empty.
      boolean excluded = notRenewed.contains(fileSystem.getUri().getHost());
      fileSystem.addDelegationTokens(excluded ? "" : renewer, credentials);
    }
    return credentials;
  }
}
