package dev.bobbin.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.bobbin.master.internal.page.Overview;
import dev.bobbin.master.internal.page.StoragePage;
import dev.bobbin.protocol.internal.settings.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URL;
import java.net.URLConnection;
import java.net.URLEncoder;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.web.URLConnectionFactory;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.authentication.client.AuthenticationException;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Reads an application's storage page through YARN's web proxy, so the page's ACLs apply. */
@Command(name = "status", description = "Show what an application holds.")
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class StatusCommand implements Callable<Integer> {
  private static final int MAX_REFUSAL_BYTES = 1000;

  @Parameters(paramLabel = "APP_ID", description = "As in application_1700000000000_0001.")
  String application;

  @Option(names = "--json", description = "Print what the page's API gives.")
  boolean json;

  @Mixin CommonOptions options;

  @Override
  public Integer call() {
    return Invocation.execute(
        options,
        terminal -> {
          ApplicationId id = ApplicationId.fromString(application);
          Configuration conf = Site.ofRunningCluster(options, terminal).conf();
          return cleanup -> {
            ResourceManagerClient yarn =
                cleanup.open(() -> new ResourceManagerClient(conf, terminal, System::nanoTime));
            ApplicationReport report = reportOf(id, yarn.client());
            boolean running = report.getYarnApplicationState() == YarnApplicationState.RUNNING;
            Overview overview = running ? fetch(report, conf) : withoutMaster(report);
            String remark = running ? report.getTrackingUrl() : report.getDiagnostics();
            terminal.print(json ? overview.toJson() : StatusText.of(overview, remark));
            return ExitCode.OK;
          };
        });
  }

  private static ApplicationReport reportOf(ApplicationId id, YarnClient yarn)
      throws IOException, YarnException {
    try {
      return yarn.getApplicationReport(id);
    } catch (ApplicationNotFoundException e) {
      throw new YarnException("The ResourceManager does not know " + id, e);
    }
  }

  private static Overview withoutMaster(ApplicationReport report) {
    boolean over = Application.isOver(report);
    ApplicationAttemptId attempt = report.getCurrentApplicationAttemptId();
    return Overview.of(
        new Overview.Application(
            report.getApplicationId().toString(),
            report.getName(),
            attempt == null ? 0 : attempt.getAttemptId(),
            (over ? report.getFinalApplicationStatus() : report.getYarnApplicationState())
                .toString(),
            report.getStartTime(),
            (over ? report.getFinishTime() : System.currentTimeMillis()) - report.getStartTime(),
            Map.of()),
        List.of());
  }

  private static Overview fetch(ApplicationReport report, Configuration conf)
      throws IOException, AuthenticationException {
    if (!report.getTrackingUrl().startsWith("http")) {
      throw new IOException(
          "YARN does not tell you where the page of %s is. Its owner can allow that with %s."
              .formatted(report.getApplicationId(), Settings.VIEW_USERS.key()));
    }
    String page = report.getTrackingUrl().replaceFirst("/?$", "/");
    String user =
        URLEncoder.encode(UserGroupInformation.getCurrentUser().getShortUserName(), UTF_8);
    URLConnectionFactory connections = URLConnectionFactory.newDefaultURLConnectionFactory(conf);
    try {
      // Approve the page in advance: with Kerberos, the proxy shows a warning for another user's.
      URL api =
          URI.create(page + StoragePage.API + "?proxyapproved=true&user.name=" + user).toURL();
      URLConnection connection =
          connections.openConnection(api, UserGroupInformation.isSecurityEnabled());
      String cookies = connection.getRequestProperty("Cookie");
      String approval = "checked_" + report.getApplicationId() + "=true";
      connection.setRequestProperty(
          "Cookie", cookies == null ? approval : cookies + "; " + approval);
      return read((HttpURLConnection) connection, page, report.getApplicationId());
    } finally {
      connections.destroy();
    }
  }

  private static Overview read(HttpURLConnection connection, String page, ApplicationId id)
      throws IOException {
    int status;
    try {
      status = connection.getResponseCode();
    } catch (IOException e) {
      throw new IOException("Cannot reach YARN's web proxy at " + page + ": " + e.getMessage(), e);
    }
    try (InputStream body =
        status < HttpURLConnection.HTTP_BAD_REQUEST
            ? connection.getInputStream()
            : requireNonNullElse(connection.getErrorStream(), InputStream.nullInputStream())) {
      if (status == HttpURLConnection.HTTP_FORBIDDEN) {
        throw new IOException("Refused: " + new String(body.readNBytes(MAX_REFUSAL_BYTES), UTF_8));
      }
      String notBobbins = "%s has no storage page of Bobbin's at %s (HTTP %s)";
      return Overview.parse(new String(body.readAllBytes(), UTF_8))
          .orElseThrow(() -> new IOException(notBobbins.formatted(id, page, status)));
    }
  }
}
