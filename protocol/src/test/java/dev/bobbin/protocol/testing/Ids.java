package dev.bobbin.protocol.testing;

import dev.bobbin.protocol.internal.auth.Identity;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;

/** Identities as YARN would assign them. */
public final class Ids {
  private Ids() {}

  public static ApplicationId application(int number) {
    return ApplicationId.newInstance(1_700_000_000_000L, number);
  }

  public static Identity container(int application, int attempt, int container) {
    return Identity.of(
        ContainerId.newContainerId(
            ApplicationAttemptId.newInstance(application(application), attempt), container));
  }
}
