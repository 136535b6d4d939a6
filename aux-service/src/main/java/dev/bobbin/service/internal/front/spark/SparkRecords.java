package dev.bobbin.service.internal.front.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bobbin.protocol.internal.StatusException;
import dev.bobbin.protocol.internal.format.Checksums;
import dev.bobbin.protocol.internal.format.FormatTag;
import dev.bobbin.service.internal.front.spark.wire.Fields;
import dev.bobbin.service.internal.front.spark.wire.Message;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;

/**
 * The recovery records of Spark's applications and executors. Each is a format tag, its fields as
 * Spark's protocol encodes them, and a CRC32C.
 */
final class SparkRecords {
  private SparkRecords() {}

  /** An application's record. The attempt is the highest that was seen, or zero. */
  record Application(String id, String user, int attempt, String secret) {
    static final String PREFIX = "spark-application_";
    private static final FormatTag TAG =
        new FormatTag("a record of a Spark application", 0x424f4253, 1);

    static String fileName(String id) {
      return "spark-" + id;
    }

    ByteBuffer encode() {
      return seal(
          TAG, new Message().putString(id).putString(user).putInt(attempt).putString(secret));
    }

    static Application decode(ByteBuffer bytes, Object file) {
      Fields fields = open(TAG, bytes, file);
      Application record =
          new Application(
              fields.readString(), fields.readString(), fields.readInt(), fields.readString());
      fields.finish();
      return record;
    }

    @Override
    public String toString() {
      return id;
    }
  }

  /** Where an executor keeps its files: each of {@code dirs} has {@code subDirs} folders. */
  record Registration(String application, String executor, List<String> dirs, int subDirs) {
    static final String PREFIX = "spark-executor_";
    private static final FormatTag TAG =
        new FormatTag("a record of a Spark executor", 0x424f4245, 1);
    private static final int MAX_DIRS = 256;

    /** Keeps a record well below the largest that a restart will read. */
    private static final int MAX_CHARACTERS = 32 << 10;

    Registration {
      if (dirs.isEmpty() || subDirs < 1) {
        throw StatusException.invalid("An executor has at least one folder and one subfolder");
      }
      if (executor.length() + dirs.stream().mapToInt(String::length).sum() > MAX_CHARACTERS) {
        throw StatusException.invalid(
            "An executor's id and folders have more than " + MAX_CHARACTERS + " characters");
      }
    }

    /** Reads the fields that follow the application's id, in a record as in a request. */
    static Registration read(String application, Fields fields) {
      return new Registration(
          application, fields.readString(), fields.readStrings(MAX_DIRS), fields.readInt());
    }

    String fileName() {
      return fileName(application, executor);
    }

    /** Returns a record's name. It is a hash, because an executor's id may be any text. */
    static String fileName(String application, String executor) {
      return PREFIX + UUID.nameUUIDFromBytes((application + "/" + executor).getBytes(UTF_8));
    }

    ByteBuffer encode() {
      Message fields = new Message().putString(application).putString(executor);
      return seal(TAG, fields.putStrings(dirs).putInt(subDirs));
    }

    static Registration decode(ByteBuffer bytes, Object file) {
      Fields fields = open(TAG, bytes, file);
      Registration record = read(fields.readString(), fields);
      fields.finish();
      return record;
    }
  }

  private static ByteBuffer seal(FormatTag tag, Message fields) {
    byte[] bytes = fields.toBytes();
    ByteBuffer out = ByteBuffer.allocate(FormatTag.BYTES + bytes.length + Checksums.BYTES);
    return Checksums.seal(tag.write(out).put(bytes));
  }

  private static Fields open(FormatTag tag, ByteBuffer bytes, Object file) {
    tag.check(Checksums.verify(bytes, file), file);
    return new Fields(bytes);
  }
}
