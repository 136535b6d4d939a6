package dev.bobbin.sparktests;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.yarn.api.records.ApplicationId;

/**
 * A shuffle server on loopback with two local directories, of which the second is behind a link.
 */
abstract class Node implements AutoCloseable {
  static final ApplicationId APPLICATION = ApplicationId.newInstance(1, 1);

  /** As long as Spark's own, so that its Base64 takes two lines. */
  static final String SECRET = "0123456789abcdef".repeat(4);

  static final String USER = "user";

  final Path folder = Files.createTempDirectory(Path.of("target").toRealPath(), "node");
  final List<Path> localDirs =
      List.of(
          Files.createDirectory(folder.resolve("disk 1")),
          Files.createSymbolicLink(
              folder.resolve("disk 2"), Files.createDirectory(folder.resolve("mount"))));
  private final List<Client> clients = new ArrayList<>();
  private int executors;

  Node() throws IOException {}

  abstract int port();

  abstract void stop();

  Client client(Map<String, String> settings) {
    return client(settings, APPLICATION, SECRET);
  }

  Client client(Map<String, String> settings, ApplicationId application, String secret) {
    clients.add(new Client(port(), settings, application.toString(), secret));
    return clients.get(clients.size() - 1);
  }

  /** Makes an executor's folders, where YARN and Spark would. */
  ExecutorFiles newExecutor(ApplicationId application) throws IOException {
    String id = Integer.toString(++executors);
    List<String> dirs = new ArrayList<>();
    for (Path dir : localDirs) {
      dirs.add(
          Files.createDirectories(
                  dir.resolve("usercache/" + USER + "/appcache/" + application + "/blockmgr-" + id))
              .toRealPath()
              .toString());
    }
    return new ExecutorFiles(id, dirs);
  }

  ExecutorFiles register(Client client) throws Exception {
    ExecutorFiles executor = newExecutor(APPLICATION);
    client.register(executor);
    return executor;
  }

  @Override
  public void close() {
    clients.forEach(Client::close);
    stop();
    FileUtil.fullyDelete(folder.toFile());
  }
}
