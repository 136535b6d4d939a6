package dev.bobbin.it;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.LocalDirAllocator;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryLocalPathHandler;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;

/**
 * Drives an aux service as a NodeManager would. Its arguments are the class, the recovery folder
 * and settings. It prints the port, and then answers each command on its input.
 */
final class ShuffleHost {
  static final String ANSWER = "answer: ";

  /** Hadoop's handler finds its files through this. */
  private record Disks(Configuration conf, LocalDirAllocator dirs)
      implements AuxiliaryLocalPathHandler {
    @Override
    public Path getLocalPathForRead(String path) throws IOException {
      return dirs.getLocalPathToRead(path, conf);
    }

    @Override
    public Iterable<Path> getAllLocalPathsForRead(String path) throws IOException {
      return dirs.getAllLocalPathsToRead(path, conf);
    }

    @Override
    public Path getLocalPathForWrite(String path) throws IOException {
      return dirs.getLocalPathForWrite(path, conf);
    }

    @Override
    public Path getLocalPathForWrite(String path, long size) throws IOException {
      return dirs.getLocalPathForWrite(path, size, conf);
    }
  }

  private ShuffleHost() {}

  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    Stream.of(args)
        .skip(2)
        .map(setting -> setting.split("=", 2))
        .forEach(setting -> conf.set(setting[0], setting[1]));
    AuxiliaryService service =
        Class.forName(args[0]).asSubclass(AuxiliaryService.class).getConstructor().newInstance();
    service.setAuxiliaryLocalPathHandler(
        new Disks(conf, new LocalDirAllocator(YarnConfiguration.NM_LOCAL_DIRS)));
    service.setRecoveryPath(new Path(args[1]));
    service.init(conf);
    service.start();
    System.out.println(ANSWER + service.getMetaData().getInt());
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = commands.readLine()) != null; System.out.println(ANSWER)) {
      // An application's id alone ends it. With a user and service data, it starts.
      String[] words = line.split(" ", -1);
      ApplicationId id = ApplicationId.fromString(words[0]);
      if (words.length == 1) {
        service.stopApplication(new ApplicationTerminationContext(id));
      } else {
        ByteBuffer data = ByteBuffer.wrap(HexFormat.of().parseHex(words[2]));
        service.initializeApplication(new ApplicationInitializationContext(words[1], id, data));
      }
    }
    service.stop();
    System.exit(0);
  }
}
