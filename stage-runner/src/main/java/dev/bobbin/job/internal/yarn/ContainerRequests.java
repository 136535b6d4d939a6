package dev.bobbin.job.internal.yarn;

import static java.util.Objects.requireNonNullElse;
import static java.util.function.Predicate.not;
import static java.util.stream.Collectors.toCollection;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;

/**
 * A job's outstanding container requests: near its tasks' input, and off the nodes that it avoids.
 * It is not thread-safe.
 *
 * <p>A request first insists on its hosts, and later accepts any. If it accepted any from the
 * start, the Capacity Scheduler would give a small job the first node that reports in.
 */
final class ContainerRequests {
  /** YARN does not let the two kinds of request share a priority. */
  private static final Priority STRICT = Priority.newInstance(1);

  private static final Priority RELAXED = Priority.newInstance(2);

  /** The default number of replicas in HDFS. */
  private static final int HOSTS_PER_REQUEST = 3;

  private final AMRMClient<ContainerRequest> resourceManager;
  private final Resource size;
  private final Duration strictTime;

  /** The outstanding requests, with the time at which each was made. */
  private final Map<ContainerRequest, Long> open = new LinkedHashMap<>();

  private Map<String, Integer> tasksByHost = Map.of();
  private Set<String> blacklist = Set.of();

  ContainerRequests(
      AMRMClient<ContainerRequest> resourceManager, Resource size, Duration strictTime) {
    this.resourceManager = resourceManager;
    this.size = size;
    this.strictTime = strictTime;
  }

  /** Sets how many tasks have their input on each host. This affects only later requests. */
  void prefer(Map<String, Integer> hosts) {
    tasksByHost = hosts;
  }

  void avoid(Set<String> nodes) {
    // Hadoop modifies the first list, so it must be mutable.
    resourceManager.updateBlacklist(
        nodes.stream().filter(not(blacklist::contains)).collect(toCollection(ArrayList::new)),
        blacklist.stream().filter(not(nodes::contains)).toList());
    blacklist = nodes;
  }

  /** Keeps this many requests open. {@code held} has the host of each of the job's containers. */
  void keepOpen(int count, List<String> held, long now) {
    for (Map.Entry<ContainerRequest, Long> made : Map.copyOf(open).entrySet()) {
      ContainerRequest request = made.getKey();
      if (!request.getRelaxLocality() && now - made.getValue() >= strictTime.toNanos()) {
        close(request);
        add(hostsOf(request), RELAXED, now);
      }
    }
    if (open.size() >= count) {
      return;
    }
    Map<String, Integer> tasks = new HashMap<>(tasksByHost);
    tasks.keySet().removeAll(blacklist);
    List<String> taken = new ArrayList<>(held);
    open.keySet().forEach(request -> hostsOf(request).stream().limit(1).forEach(taken::add));
    for (List<String> hosts : spread(count - open.size(), tasks, size.getVirtualCores(), taken)) {
      add(hosts, hosts.isEmpty() || strictTime.isZero() ? RELAXED : STRICT, now);
    }
  }

  private void add(List<String> hosts, Priority kind, long now) {
    String[] nodes = hosts.isEmpty() ? null : hosts.toArray(String[]::new);
    ContainerRequest request = new ContainerRequest(size, nodes, null, kind, kind.equals(RELAXED));
    resourceManager.addContainerRequest(request);
    open.put(request, now);
  }

  private void close(ContainerRequest request) {
    resourceManager.removeContainerRequest(request);
    open.remove(request);
  }

  /**
   * Returns the hosts to request for each of {@code count} containers. Hosts are ranked by how many
   * tasks they would have per container if they got this one.
   */
  static List<List<String>> spread(
      int count, Map<String, Integer> tasksByHost, int cores, List<String> taken) {
    Map<String, Integer> containers = new HashMap<>();
    taken.forEach(host -> containers.merge(host, 1, Integer::sum));
    Predicate<String> needsMore =
        host -> tasksByHost.getOrDefault(host, 0) > containers.getOrDefault(host, 0) * cores;
    Comparator<String> busiestFirst =
        Comparator.comparingDouble(
            host -> -tasksByHost.getOrDefault(host, 0) / (containers.getOrDefault(host, 0) + 1.0));
    NavigableSet<String> hosts = new TreeSet<>(busiestFirst.thenComparing(host -> host));
    tasksByHost.keySet().stream().filter(needsMore).forEach(hosts::add);
    List<List<String>> requests = new ArrayList<>();
    while (requests.size() < count) {
      requests.add(hosts.stream().limit(HOSTS_PER_REQUEST).toList());
      String first = hosts.pollFirst();
      if (first != null) {
        containers.merge(first, 1, Integer::sum);
        if (needsMore.test(first)) {
          hosts.add(first);
        }
      }
    }
    return requests;
  }

  /** Closes the request that a container meets best. Returns false if none is open. */
  boolean closeBestMatch(Container container) {
    // The ResourceManager has counted the container against a request of the same priority.
    Comparator<ContainerRequest> samePriorityFirst =
        Comparator.comparing(request -> !request.getPriority().equals(container.getPriority()));
    Optional<ContainerRequest> best =
        open.keySet().stream()
            .min(samePriorityFirst.thenComparingInt(request -> distance(request, container)));
    best.ifPresent(this::close);
    return best.isPresent();
  }

  private static int distance(ContainerRequest request, Container container) {
    int place = hostsOf(request).indexOf(container.getNodeId().getHost());
    return place >= 0 ? place : HOSTS_PER_REQUEST + hostsOf(request).size();
  }

  private static List<String> hostsOf(ContainerRequest request) {
    return requireNonNullElse(request.getNodes(), List.of());
  }
}
