package dev.bobbin.master.internal.page;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.bobbin.master.internal.MasterServer;
import dev.bobbin.protocol.internal.settings.Setting;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.ApplicationConstants;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.webapp.util.WebAppUtils;

/** A master's page: who may see it, and what is at which path. */
public final class StoragePage implements AutoCloseable {
  public static final String API = "api/v1";

  private static final Pattern BLOCKS = Pattern.compile("/" + API + "/datasets/(\\d{1,9})/blocks");
  private static final Setting<Integer> OFFSET = Setting.number("offset", 0, 0, Integer.MAX_VALUE);
  private static final Setting<Integer> LIMIT =
      Setting.number("limit", 100, 1, BlockList.MAX_BLOCKS);

  /** A saved page lists the first blocks of this many datasets, and so fits a message. */
  private static final int SAVED_BLOCK_LISTS = 10;

  private static final Map<String, Function<Overview, Object>> PARTS =
      Map.of(
          "/" + API, overview -> overview,
          "/" + API + "/application", Overview::application,
          "/" + API + "/executors", Overview::executors,
          "/" + API + "/nodes", Overview::nodes,
          "/" + API + "/datasets", Overview::datasets,
          "/" + API + "/shuffles", Overview::shuffles,
          "/" + API + "/broadcasts", Overview::broadcasts,
          "/" + API + "/stages", Overview::stages,
          "/" + API + "/failures", Overview::failures,
          "/" + API + "/advice", Overview::advice);

  private record Saved(Overview overview, Map<Integer, BlockList> blocks) {}

  private final MasterServer master;
  private final String host;
  private final Overviews overviews;
  private final Viewers viewers;
  private final PageServer server;

  public static StoragePage ofThisContainer(MasterServer master, Configuration conf) {
    return new StoragePage(
        master, conf, requireNonNull(System.getenv(ApplicationConstants.Environment.USER.key())));
  }

  StoragePage(MasterServer master, Configuration conf, String owner) {
    this.master = master;
    host = master.address().host();
    overviews = new Overviews(master, owner, WebAppUtils.getHttpSchemePrefix(conf));
    String application = master.environment().self().application();
    viewers = new Viewers(master, conf, application, owner);
    ProxyFilter filter = new ProxyFilter(conf, application, viewers);
    server =
        new PageServer(
            master.driverTransport(),
            host,
            (peer, request) -> filter.refusalOf(peer, request).orElseGet(() -> answer(request)));
  }

  public String url() {
    return "http://" + host + ":" + server.port() + "/";
  }

  public void allow(Map<ApplicationAccessType, String> acls) {
    viewers.allow(acls);
  }

  public Overview freshOverview() {
    return overviews.fresh();
  }

  /** Returns a file that shows an overview without this server. */
  public String save(Overview overview) {
    Map<Integer, BlockList> blocks =
        overview.datasets().stream()
            .filter(dataset -> !dataset.freed())
            .limit(SAVED_BLOCK_LISTS)
            .collect(
                toMap(
                    Overview.Dataset::id,
                    dataset ->
                        BlockList.of(master.state(), dataset.id(), 0, BlockList.MAX_BLOCKS)));
    return PageFile.showing(Json.GSON.toJson(new Saved(overview, blocks)));
  }

  /**
   * Returns a file that shows how an application ended, and nothing else. The failure is empty if
   * it succeeded.
   */
  public static String ofOutcome(String application, Duration elapsed, String failure) {
    long now = System.currentTimeMillis();
    Overview overview =
        Overview.of(
            new Overview.Application(
                application,
                "",
                0,
                failure.isEmpty() ? "SUCCEEDED" : "FAILED",
                now - elapsed.toMillis(),
                elapsed.toMillis(),
                Map.of()),
            failure.isEmpty()
                ? List.of()
                : List.of(new Overview.Failure(now, null, "The job failed", failure, null)));
    return PageFile.showing(Json.GSON.toJson(new Saved(overview, Map.of())));
  }

  private Answer answer(HttpRequest request) {
    if (!request.method().equals(HttpMethod.GET)) {
      return Answer.error(HttpResponseStatus.METHOD_NOT_ALLOWED, "Only GET is answered.");
    }
    QueryStringDecoder target = new QueryStringDecoder(request.uri());
    String path = target.path().replaceFirst("/$", "");
    Function<Overview, Object> part = PARTS.get(path);
    Matcher blocks = BLOCKS.matcher(path);
    if (path.isEmpty()) {
      return Answer.html(PageFile.live());
    } else if (part != null) {
      return Answer.json(part.apply(overviews.recent()));
    } else if (blocks.matches()) {
      return Answer.json(
          BlockList.of(
              master.state(),
              Integer.parseInt(blocks.group(1)),
              parameter(target, OFFSET),
              parameter(target, LIMIT)));
    }
    return Answer.error(
        HttpResponseStatus.NOT_FOUND, "There is nothing at this path. The API is at /" + API + ".");
  }

  private static int parameter(QueryStringDecoder target, Setting<Integer> parameter) {
    return parameter.parse(
        parameter.key(),
        target
            .parameters()
            .getOrDefault(parameter.key(), List.of(parameter.defaultValue()))
            .get(0));
  }

  @Override
  public void close() {
    master.beforeRemoval((group, held) -> {});
    server.close();
    overviews.close();
  }
}
