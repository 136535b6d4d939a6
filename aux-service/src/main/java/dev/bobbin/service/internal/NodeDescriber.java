package dev.bobbin.service.internal;

import dev.bobbin.protocol.internal.Release;
import dev.bobbin.protocol.internal.settings.Acls;
import dev.bobbin.protocol.internal.wire.NodeDescription;
import dev.bobbin.service.internal.disk.NodeStorage;
import java.nio.file.Path;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** What a node tells an application about itself. */
record NodeDescriber(ServiceSettings settings, NodeStorage storage) {
  NodeDescription describe(AttemptStore store) {
    return NodeDescription.newBuilder()
        .setRelease(Release.VERSION)
        .setRecovery(settings.recovery() != null)
        .setSupervised(
            settings
                .conf()
                .getBoolean(
                    YarnConfiguration.NM_RECOVERY_SUPERVISED,
                    YarnConfiguration.DEFAULT_NM_RECOVERY_SUPERVISED))
        .setUsed(store.blocks.usedBytes())
        .setQuota(settings.limits().quotaBytes())
        .addAllUnwellDirs(storage.unwellDirs().stream().map(Path::toString).toList())
        .setAcls(Acls.of(settings.conf()))
        .build();
  }
}
