package dev.bobbin.protocol.internal.auth;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;

/**
 * The caller that a connection is bound to. The ids are validated here, because they become folder
 * names.
 *
 * @param attempt zero, with an empty container, for a client outside the cluster
 */
public record Identity(String application, int attempt, String container) {
  private static final Pattern APPLICATION = Pattern.compile("application_\\d{1,19}_\\d{1,10}");
  private static final Pattern CONTAINER =
      Pattern.compile("container_(?:e\\d{1,10}_)?(\\d{1,19}_\\d{1,10})_(\\d{1,9})_\\d{1,19}");

  public Identity {
    if (!APPLICATION.matcher(application).matches()) {
      throw new IllegalArgumentException("The application id is not one of YARN's");
    }
    Matcher parts = CONTAINER.matcher(container);
    boolean consistent =
        container.isEmpty()
            ? attempt == 0
            : parts.matches()
                && application.equals("application_" + parts.group(1))
                && attempt == Integer.parseInt(parts.group(2));
    if (!consistent) {
      throw new IllegalArgumentException(
          "The container id is not one of attempt " + attempt + " of " + application);
    }
  }

  public static Identity of(ContainerId container) {
    ApplicationAttemptId attempt = container.getApplicationAttemptId();
    return new Identity(
        attempt.getApplicationId().toString(), attempt.getAttemptId(), container.toString());
  }

  public static Identity outsideClient(ApplicationId application) {
    return new Identity(application.toString(), 0, "");
  }

  public static void checkContainer(String container) {
    if (!CONTAINER.matcher(container).matches()) {
      throw new IllegalArgumentException("The container id is not one of YARN's");
    }
  }

  public boolean isContainer() {
    return !container.isEmpty();
  }

  @Override
  public String toString() {
    return (isContainer() ? container : "a client") + " of " + application;
  }
}
