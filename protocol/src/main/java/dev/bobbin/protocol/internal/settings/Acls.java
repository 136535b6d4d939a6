package dev.bobbin.protocol.internal.settings;

import dev.bobbin.protocol.internal.wire.AclSettings;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** Reads YARN's ACL settings, with YARN's defaults. */
public final class Acls {
  private Acls() {}

  public static AclSettings of(Configuration conf) {
    return AclSettings.newBuilder()
        .setEnabled(YarnConfiguration.isAclEnabled(conf))
        .setAdmins(
            conf.get(YarnConfiguration.YARN_ADMIN_ACL, YarnConfiguration.DEFAULT_YARN_ADMIN_ACL))
        .build();
  }
}
