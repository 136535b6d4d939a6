package dev.bobbin.protocol.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.security.SecureShuffleUtils;
import org.apache.hadoop.mapreduce.security.token.JobTokenSecretManager;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.security.token.TokenIdentifier;
import org.apache.hadoop.yarn.api.records.ApplicationId;

/** A MapReduce or Tez job as a node sees it: a token, and the files that its maps write. */
public record ShuffleJob(ApplicationId application, String password) {
  public static final String USER = "alice";

  /** Added to a partition's length, to stand for that before compression. */
  public static final int RAW_SURPLUS = 7;

  public static ShuffleJob number(int number) {
    return new ShuffleJob(ApplicationId.newInstance(1_700_000_000_000L, number), "key " + number);
  }

  public String id() {
    return application.toString().replace("application", "job");
  }

  public ByteBuffer serviceData(String tokenKind) throws IOException {
    DataOutputBuffer out = new DataOutputBuffer();
    new Token<TokenIdentifier>(
            id().getBytes(UTF_8), password.getBytes(UTF_8), new Text(tokenKind), new Text(id()))
        .write(out);
    return ByteBuffer.wrap(out.getData(), 0, out.getLength());
  }

  public String sign(String text) {
    return SecureShuffleUtils.generateHash(
        text.getBytes(UTF_8), JobTokenSecretManager.createSecretKey(password.getBytes(UTF_8)));
  }

  public Path folderIn(Path localDir) {
    return localDir.resolve("usercache/" + USER + "/appcache/" + application);
  }

  /**
   * Writes a map's two files, and returns its partitions. As in Tez, an empty one has no offset.
   *
   * @param output its folder, below the application's
   */
  public List<byte[]> write(Path dataDisk, Path indexDisk, String output, int... lengths)
      throws IOException {
    List<byte[]> partitions = new ArrayList<>();
    ByteArrayOutputStream data = new ByteArrayOutputStream();
    ByteBuffer index = ByteBuffer.allocate(24 * lengths.length + 8);
    for (int length : lengths) {
      byte[] bytes = Fixtures.randomBytes(length, output.hashCode() + (long) partitions.size());
      index
          .putLong(length == 0 ? 0 : data.size())
          .putLong((long) length + RAW_SURPLUS)
          .putLong(length);
      data.write(bytes);
      partitions.add(bytes);
    }
    CRC32 crc = new CRC32();
    crc.update(index.array(), 0, index.position());
    Files.write(fileIn(dataDisk, output, "file.out"), data.toByteArray());
    Files.write(fileIn(indexDisk, output, "file.out.index"), index.putLong(crc.getValue()).array());
    return partitions;
  }

  /** Returns the path of one of an output's files, and makes its folder. */
  public Path fileIn(Path localDir, String output, String name) throws IOException {
    return Files.createDirectories(folderIn(localDir).resolve(output)).resolve(name);
  }
}
